"""Every format but delimited text, and how each is recognised."""
