"""The options of a fit, checked once."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any

from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError
from slopewise.families.target import Label
from slopewise.fitting.spec.folds import Folds
from slopewise.fitting.spec.scoring import score_named
from slopewise.options import DEFAULT, check_fields
from slopewise.options.conflicts import OWN_START, refuse
from slopewise.options.table import ROBUST_ERRORS
from slopewise.support.checks import check_whole
from slopewise.support.notes import quote
from slopewise.support.plain import to_plain

_COLLECTIONS = ("class_weight", "penalty_factor", "increasing", "decreasing", "bounds", "pairs")


@dataclass(frozen=True, eq=False, kw_only=True)
class Spec:
    alpha: float | str = DEFAULT
    l1_ratio: float = DEFAULT
    scale: str = DEFAULT  # "standard", but that sparse columns are left as they are
    fit_intercept: bool = DEFAULT
    solver: str | GradientDescent = DEFAULT
    penalty_factor: Any = DEFAULT
    cv: Any = DEFAULT  # a number, Folds, a scikit-learn splitter, or pairs of row numbers
    cv_rule: str = DEFAULT
    scoring: str | None = DEFAULT  # what ``alpha="cv"`` chooses by, if not the model's own loss
    errors: str | None = DEFAULT  # classic, unless the data shows that those are too small
    level: float = DEFAULT
    weight_kind: str | None = DEFAULT
    class_weight: str | Mapping[Any, float] | None = DEFAULT
    positive: Label | None = DEFAULT
    threshold: float | str = DEFAULT
    firth: bool = DEFAULT
    flexible: bool = DEFAULT
    increasing: Any = DEFAULT  # the columns
    decreasing: Any = DEFAULT
    bounds: Any = DEFAULT
    pairs: Any = DEFAULT  # how many at most, or which
    group_lasso: bool = DEFAULT
    absorb: Any = DEFAULT  # the columns
    random: Any = DEFAULT
    drop_outliers: bool = DEFAULT
    margins: bool = DEFAULT
    profile: bool = DEFAULT
    tests: str = DEFAULT
    device: str | None = DEFAULT
    start: Any = field(default=None, repr=False)  # a fitted model or its path, which is not saved
    held_out: Folds | None = field(default=None, repr=False)
    has_formula: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        check_fields(self)
        if self.scoring is not None:
            score_named(self.scoring)
        if isinstance(self.cv, Integral):
            check_whole("cv", self.cv, least=2)
        elif isinstance(self.cv, str) or not any(
            hasattr(self.cv, n) for n in ("split", "__iter__")
        ):
            raise InputError("cv must be a number of folds, Folds, a splitter or pairs of rows.")
        if self.descent is None and self.solver != "auto":
            raise InputError(
                f'solver must be "auto" or a GradientDescent, not {quote(self.solver)}. "auto" '
                "picks an exact method for the data and the penalty, so leave solver out."
            )
        if self.start is not None and self.descent:
            refuse({"start": True, OWN_START: self.descent.starts_from_model})

    @property
    def descent(self) -> GradientDescent | None:
        return self.solver if isinstance(self.solver, GradientDescent) else None

    @property
    def earlier_model(self) -> Any:
        """The model to go on from, as it was given."""
        descent = self.descent
        return descent.start if descent and descent.starts_from_model else self.start

    @property
    def given_alpha(self) -> float:
        """0 where it is left to be chosen, which gradient descent does not do."""
        return 0.0 if isinstance(self.alpha, str) else float(self.alpha)

    @property
    def tunes(self) -> bool:
        return self.alpha == "cv" or isinstance(self.threshold, str)

    @property
    def splits_in_time(self) -> bool:
        return any(getattr(cv, "split", None) == "time" for cv in (self.cv, self.held_out))

    @property
    def is_penalised(self) -> bool:
        return self.alpha not in ("auto", 0)

    @property
    def is_constrained(self) -> bool:
        return any(x is not None for x in (self.increasing, self.decreasing, self.bounds))

    @property
    def may_be_classical(self) -> bool:
        return not (self.is_penalised or self.flexible or self.descent)

    @property
    def takes_start(self) -> bool:
        is_ridge = self.alpha not in ("auto", "cv", 0) and not self.l1_ratio
        return is_ridge or self.descent is not None

    @property
    def wants_errors(self) -> bool:
        return self.errors not in (None, "none") and self.descent is None

    @property
    def wants_robust_errors(self) -> bool:
        return self.errors in ROBUST_ERRORS

    def asks_for_statistics(self, is_clustered: bool) -> bool:
        wants_special = self.margins or self.wants_robust_errors or self.errors == "quasi"
        return self.may_be_classical and (
            self.alpha == 0
            or wants_special
            or self.firth
            or self.profile
            or self.tests == "lr"
            or is_clustered
            or self.has_formula
            or bool(self.absorb or self.random)
        )

    def to_plain(self) -> dict[str, Any]:
        """For the model file. Splitters, lists of rows and a model to start from are not kept."""
        values = {one.name: getattr(self, one.name) for one in fields(self) if one.repr}
        if not isinstance(self.cv, Integral | Folds):
            values["cv"] = 5
        if self.descent and self.descent.starts_from_model:
            values["solver"] = replace(self.descent, start="zeros")
        for name in _COLLECTIONS:
            if isinstance(values[name], Mapping):
                values[name] = {"pairs": list(values[name].items())}  # JSON keys can only be text
            elif hasattr(values[name], "tolist"):
                values[name] = values[name].tolist()
            elif isinstance(values[name], Set):
                values[name] = sorted(values[name], key=str)
        plain: dict[str, Any] = to_plain(values)
        return plain


def restore(plain: dict[str, Any]) -> dict[str, Any]:
    """The arguments of ``Spec`` that ``to_plain`` wrote down."""
    values = dict(plain)
    for name, kind in (("solver", GradientDescent), ("cv", Folds)):
        if isinstance(values.get(name), dict):
            values[name] = kind(**values[name])
    for name in _COLLECTIONS:
        if isinstance(values.get(name), dict):
            values[name] = dict(values[name]["pairs"])
    if isinstance(bounds := values.get("bounds"), dict):
        values["bounds"] = {name: tuple(ends) for name, ends in bounds.items()}
    elif bounds is not None:
        values["bounds"] = tuple(bounds)
    return values
