"""Mixed models: fixed terms, and random effects whose variances are estimated."""
