"""Tables for a paper: several models side by side."""
