"""Training data: matrices and tables with their targets, before an encoder is learned."""
