"""What a fit starts from, and what the fit to all rows hands on to its folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from slopewise.engine.strengths import Start
from slopewise.errors import InputError
from slopewise.fitting.spec.spec import Spec
from slopewise.model import Model, file
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_path
from slopewise.support.notes import Note


class Recalibration(NamedTuple):
    """The log-odds become ``shift + slope * score``."""

    shift: float
    slope: float


@dataclass(frozen=True, kw_only=True)
class Choice:
    """What ``alpha="auto"`` came to."""

    is_shrunk: bool
    reason: str  # follows "because"
    notes: tuple[Note, ...] = ()
    variances: Mapping[str, float] = field(default_factory=dict)  # by kind, of a model with text
    recalibration: Recalibration | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class WarmStart:
    """From the fit to all rows, for its folds."""

    starts: tuple[Start, ...] = ()  # of a shrunk fit: its weights and strengths
    coef: Array | None = None  # of any other: outputs by slots,
    centre: Array | None = None  # for dense columns that are centred here
    held: Array | None = None  # the slots that a weak ridge kept finite
    roots: tuple[Array, ...] = ()  # of the covariances of random effects
    alpha: float | None = None  # that cross-validation chose


@dataclass(frozen=True, eq=False, kw_only=True)
class State:
    start: tuple[Model, ...] = ()  # an earlier fit, to carry on from
    choice: Choice | None = None  # once made
    warm: WarmStart | None = None
    leaves_gaps: bool = False  # rows with missing values are left out of the estimates

    @classmethod
    def of(cls, spec: Spec) -> "State":
        """At the beginning: with the model that the user asked to start from, opened."""
        if (start := spec.earlier_model) is None:
            return FRESH
        if hasattr(type(start), "training_"):
            return cls(start=start._models)
        if not is_path(start):
            raise InputError("start must be a fitted model, or the path of a saved one.")
        return cls(start=file.read(start))


FRESH = State()
