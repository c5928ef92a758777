"""A fitted model as frozen, plain data, and its file."""

from slopewise.model.model import Model
from slopewise.model.record import Record, Result, Shrinkage, Statistics, Test, Tuning

__all__ = ["Model", "Record", "Result", "Shrinkage", "Statistics", "Test", "Tuning"]
