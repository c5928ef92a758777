"""Standard errors, tests and diagnoses, all from sums over blocks."""
