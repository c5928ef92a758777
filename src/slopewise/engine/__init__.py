"""From rows to an optimum."""
