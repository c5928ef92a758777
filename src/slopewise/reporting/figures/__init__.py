"""Figures. Each function draws plain results on the Matplotlib axes that it is given."""
