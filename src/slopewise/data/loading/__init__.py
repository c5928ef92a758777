"""From the parts of an input to a store of typed rows."""
