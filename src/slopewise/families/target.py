"""What a model predicts."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.families.family import Family
from slopewise.families.responses import TwoClasses
from slopewise.support.arrays import Array
from slopewise.support.labels import key_of
from slopewise.support.notes import unknown

Label = bool | int | float | str


@dataclass(frozen=True)
class Target:
    family: Family
    names: tuple[str, ...] = ("y",)
    classes: tuple[Label, ...] = ()  # sorted
    positive: int = 1  # which of two classes the score is for
    against_rest: bool = False  # the negative class stands for every other label
    as_column: bool = False  # a single linear target came, and is predicted, as a column

    def __post_init__(self) -> None:
        outputs = self.family.response.outputs(len(self.names), len(self.classes))
        if outputs != self.family.outputs:
            object.__setattr__(self, "family", replace(self.family, outputs=outputs))

    @property
    def classifies(self) -> bool:
        return self.family.classifies

    @property
    def has_positive_class(self) -> bool:
        return isinstance(self.family.response, TwoClasses)

    @property
    def order(self) -> slice:
        """From sorted classes to their codes' order, where the positive one is 1, and back."""
        return slice(None, None, 1 if self.positive else -1)

    @property
    def coded(self) -> tuple[Label, ...]:
        return self.classes[self.order]

    def codes_of(self, labels: list[Label]) -> Array:
        """The code of each label, or -1 if it is no class."""
        codes = {key_of(label): code for code, label in enumerate(self.coded)}
        exact = {label: code for code, label in enumerate(self.coded)}
        other = 0 if self.against_rest else -1
        return np.array([exact.get(x, codes.get(key_of(x), other)) for x in labels], dtype=np.int32)


def find_class(classes: tuple[Label, ...], label: Label) -> int:
    if label in classes:
        return classes.index(label)
    keys = [key_of(known) for known in classes]
    if key_of(label) not in keys:
        raise unknown("class", label, classes)
    return keys.index(key_of(label))
