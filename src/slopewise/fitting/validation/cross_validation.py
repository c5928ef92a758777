"""The loop over folds: for held-out figures, penalties, thresholds and the learning curve."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self, TypeVar

from slopewise.data.dataset import Dataset
from slopewise.errors import InputError
from slopewise.fitting.spec.folds import Folds
from slopewise.fitting.validation.folds import Split, splits
from slopewise.support.system import progress

Fitted = TypeVar("Fitted")
LARGE_ROWS = 100_000  # from here, one split is precise enough, and arrays skip the extras


@dataclass(frozen=True, eq=False)
class CrossValidation:
    dataset: Dataset
    cv: Any  # a number, ``Folds``, a scikit-learn splitter, or pairs of row numbers
    is_one_split: bool = False
    faults: list[str] = field(default_factory=list)  # why each fold that was passed over failed

    @classmethod
    def for_figures(cls, dataset: Dataset, cv: Any) -> Self:
        """With no more splits than a precise figure takes. Those that were listed all count."""
        cv = Folds(cv) if isinstance(cv, int) else cv
        return cls(dataset, cv, isinstance(cv, Folds) and dataset.rows > LARGE_ROWS)

    def fits(
        self, fit: Callable[[Split], Fitted], stage: str | None = None
    ) -> Iterator[tuple[Fitted, Dataset]]:
        """What ``fit`` makes of each fold's training rows, with the rows that it has not seen."""
        most = 1 if self.is_one_split else None
        for done, split in enumerate(islice(splits(self.dataset, self.cv), most)):
            if stage:
                progress.report(stage, done, most or getattr(self.cv, "count", None))
            try:
                fitted = fit(split)
            except InputError as error:  # too few rows, or a class is absent
                self.faults.append(str(error))
                continue
            if split.test.rows:
                yield fitted, split.test
