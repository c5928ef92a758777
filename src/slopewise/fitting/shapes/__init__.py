"""What the user knows of the effects: directions, bounds, and which terms go together."""
