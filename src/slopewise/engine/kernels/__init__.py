"""Compiled loops for large data. Importing any module here imports Numba, so callers do it late.

A matrix arrives as ``(flat, row_step, column_step)``: a flat view of its memory and its two
strides, one of which is 1. That covers row-major and column-major arrays, and slices of them,
with no copy. Every kernel is serial and releases the GIL; threads are the caller's business.
"""
