"""What a fit shows besides its coefficients."""
