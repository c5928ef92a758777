"""The marginal likelihood of random effects, where a determinant gives it to all its digits."""
