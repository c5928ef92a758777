"""Terms that a formula writes as functions."""
