"""Several target columns of 0 and 1: the classes of one model, or a target each."""

from dataclasses import dataclass
from typing import Any

from slopewise.families import Family
from slopewise.families.responses import TwoClasses
from slopewise.support.inputs import is_dask


@dataclass(frozen=True)
class Indicators:
    columns: int = 0  # none unless all values are 0 or 1
    is_one_hot: bool = False

    @classmethod
    def of(cls, matrix: Any) -> "Indicators":
        ones = matrix == 1
        is_binary, is_one_hot = (ones | (matrix == 0)).all().all(), (ones.sum(axis=1) == 1).all()
        if is_dask(matrix):
            import dask

            is_binary, is_one_hot = dask.compute(is_binary, is_one_hot)
        return cls(matrix.shape[1], bool(is_one_hot)) if is_binary else cls()

    def __add__(self, other: "Indicators") -> "Indicators":
        return Indicators(min(self.columns, other.columns), self.is_one_hot and other.is_one_hot)

    def get_a_model_each(self, family: Family | None) -> bool:
        """One-hot columns are classes, unless they are more than the family can have."""
        if family is None:
            return self.columns > 1 and not self.is_one_hot
        most_as_one = 2 if self.is_one_hot else 1
        return isinstance(family.response, TwoClasses) and self.columns > most_as_one
