"""The kinds of model. A family owns its mathematics."""
