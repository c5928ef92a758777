"""From encoded rows to coefficients: by maximum likelihood, or under a given penalty."""
