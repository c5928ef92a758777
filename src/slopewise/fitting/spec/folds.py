"""How to cross-validate."""

from dataclasses import dataclass

from slopewise.support.checks import check_choice, check_whole


@dataclass(frozen=True)
class Folds:
    """How to cross-validate.

    ``split="random"`` is seeded, keeps each class's share in every fold, and keeps the rows of a
    group together. ``split="time"`` tests each stretch of time on a model of the stretches before
    it. Without a column of time, or one date among the features, it takes the rows to be in order.
    """

    count: int = 5
    split: str = "random"
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("The number of folds", self.count, least=2)
        check_choice("split", self.split, ("random", "time"))
        check_whole("seed", self.seed, least=0)
