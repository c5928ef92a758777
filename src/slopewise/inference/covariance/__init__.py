"""The covariance of an estimate, from sums over its rows."""
