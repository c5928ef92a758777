"""From data and settings to a model: encode, choose alpha, solve, diagnose, validate."""
