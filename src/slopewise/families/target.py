"""What a model predicts."""

from dataclasses import dataclass, field, replace

import numpy as np

from slopewise.families.family import Family
from slopewise.families.links import Link
from slopewise.families.responses import TwoClasses
from slopewise.families.transforms import Transform
from slopewise.support.arrays import Array
from slopewise.support.labels import LabelIndex
from slopewise.support.notes import unknown

Label = bool | int | float | str


@dataclass(frozen=True, kw_only=True)
class Target:
    family: Family
    names: tuple[str, ...] = ("y",)
    classes: tuple[Label, ...] = ()  # sorted, or in the order that the user gave
    positive: int = 1  # which of two classes the score is for
    against_rest: bool = False  # the negative class stands for every other label
    others: tuple[str, ...] = ()  # those labels, as far as training saw them
    reference: int | None = None  # the class that tables compare the others with, if one was chosen
    spellings: dict[str, str] = field(default_factory=dict)  # the class of each other one seen
    as_column: bool = False  # a single linear target came, and is predicted, as a column
    lists_sorted: bool = False  # ``classes_`` and the columns that follow it are sorted even so
    transform: Transform | None = None  # the stored target is then its value

    def __post_init__(self) -> None:
        outputs = self.family.response.outputs(len(self.names), len(self.classes))
        if outputs != self.family.outputs:
            object.__setattr__(self, "family", replace(self.family, outputs=outputs))

    @property
    def link(self) -> Link:
        """From scores to the expected target, in its own units."""
        return self.transform or self.family.link

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of what is fitted."""
        return (self.transform.label,) if self.transform else self.names

    def in_own_units(self, stored: Array) -> Array:
        return self.transform.inverse(stored) if self.transform else stored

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

    def laid_out(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """As ``coef_`` and ``intercept_`` are: one amount has no axis for it, and scikit-learn
        takes one score to be for the later class, whichever is positive.
        """
        if self.classifies:
            return (coef, intercept) if self.positive else (-coef, -intercept)
        is_flat = len(self.names) == 1 and not self.as_column
        return (coef[..., 0, :], intercept[..., 0][()]) if is_flat else (coef, intercept)

    @property
    def prediction_names(self) -> list[str]:
        several = len(self.names) > 1 and not self.classifies
        return [f"prediction_{name}" for name in self.names] if several else ["prediction"]

    @property
    def probability_names(self) -> list[str]:
        return [f"probability_{label}" for label in self.classes]

    def codes_of(self, labels: list[Label]) -> Array:
        """The code of each label, or -1 if it is no class."""
        known = [*self.coded, *self.others]
        index, exact = LabelIndex(known, self.spellings), {x: at for at, x in enumerate(known)}
        found = (exact[label] if label in exact else index.find(label) for label in labels)
        codes = np.array([-1 if code is None else code for code in found], dtype=np.int32)
        return (codes == 1).astype(np.int32) if self.against_rest else codes


def find_class(classes: tuple[Label, ...], label: Label) -> int:
    found = classes.index(label) if label in classes else LabelIndex(classes).find(label)
    if found is None:
        raise unknown("class", label, classes)
    return found
