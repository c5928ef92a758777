"""Arithmetic that NumPy lacks: extended precision, factors of small matrices, and hashes."""
