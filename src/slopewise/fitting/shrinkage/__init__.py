"""Fits whose regularisation strengths are learned from the data."""
