"""Typed rows, and which of them are alike."""
