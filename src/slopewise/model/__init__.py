"""A fitted model as frozen, plain data, and its file."""

from slopewise.model.model import Model, Reading
from slopewise.model.record import Record, Result, Statistics, Test, Tuning
from slopewise.model.target import Label, Target

__all__ = [
    "Label",
    "Model",
    "Reading",
    "Record",
    "Result",
    "Statistics",
    "Target",
    "Test",
    "Tuning",
]
