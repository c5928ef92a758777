"""The terms of a flexible fit."""
