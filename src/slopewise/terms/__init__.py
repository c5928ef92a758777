"""Encoders: plain data that turns a user's columns into the slots of a block."""
