"""A table as it was read, and its cells."""
