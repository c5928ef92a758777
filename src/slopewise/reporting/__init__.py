"""Summaries of a model, for programs, terminals and notebooks."""
