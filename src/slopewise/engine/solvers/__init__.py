"""One file for each method. A solver sees only an objective, and returns a ``Solution``."""
