"""The options of a fit, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any

from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import Advice, InputError
from slopewise.families import Logistic
from slopewise.families.target import Label, Target
from slopewise.fitting.spec.folds import Folds
from slopewise.fitting.spec.scoring import score_named
from slopewise.options import DEFAULT, check_fields
from slopewise.options.table import ROBUST_ERRORS
from slopewise.support.checks import check_whole
from slopewise.support.notes import listing, quote
from slopewise.support.plain import to_plain

_OWN_WAY = "A flexible fit chooses its own terms and penalties, and has no p-values."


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
    absorb: Any = DEFAULT  # the columns
    drop_outliers: bool = DEFAULT
    margins: bool = DEFAULT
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
        if self.descent and (self.l1_ratio or self.alpha == "cv" or self.firth):
            raise InputError(
                'Gradient descent takes a fixed ridge penalty only: l1_ratio, alpha="cv" and '
                "firth belong to the exact solver. Leave out the one or the other."
            )
        if self.firth and self.alpha not in ("auto", 0):
            raise InputError("Firth's method is a penalty of its own: leave alpha out.")
        if self.start is not None and self.descent and self.descent.starts_from_model:
            raise InputError("start is given twice: as an option, and to GradientDescent.")
        if self.flexible:
            self._check_flexible()

    def _check_flexible(self) -> None:
        contradictions = {
            "alpha": self.alpha != "auto",
            "l1_ratio": self.l1_ratio,
            "penalty_factor": self.penalty_factor is not None,
            "scale": self.scale not in ("auto", "standard"),
            "gradient descent": self.descent,
            "firth": self.firth,
            "robust errors": self.wants_robust_errors or self.errors == "quasi",
            "fit_intercept=False": not self.fit_intercept,
            "device": self.device not in (None, "cpu"),
        }
        if given := [name for name, applies in contradictions.items() if applies]:
            raise InputError(f"flexible cannot be combined with {listing(given)}. {_OWN_WAY}")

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
        return (
            self.alpha == 0
            or wants_special
            or self.firth
            or is_clustered
            or self.has_formula
            or bool(self.absorb)
        )

    def check_start(self) -> None:
        if not self.takes_start:
            raise InputError(
                "A start is for gradient descent (--solver descent), or for a ridge of a given "
                "alpha. Other fits find their own, so leave it out."
            )

    def check_text(self, columns: list[str], is_clustered: bool) -> None:
        if columns and self.asks_for_statistics(is_clustered):
            raise InputError(
                f"The words of {listing(columns)} need a penalty, so a fit with them has no "
                "classical statistics. Leave out text, or the option that asks for those."
            )

    def check_effects(self, target: Target, is_clustered: bool, is_grouped: bool) -> None:
        """Refuse an option that could take no effect."""
        is_penalised = self.alpha not in ("auto", 0)
        in_time = self.splits_in_time
        wants_sandwich = self.wants_robust_errors or is_clustered or self.errors == "quasi"
        has_errors = self.wants_errors and not is_penalised
        for name, is_given in (
            ("l1_ratio", self.l1_ratio),
            ("penalty_factor", self.penalty_factor is not None),
        ):
            if is_given and not is_penalised:
                cure = 'Set alpha to a number above 0, or alpha="cv".'
                advice = Advice(cure, {"alpha": "cv"}, "Leave it out.")
                raise InputError(f"{name} needs a penalty.", advice=(advice,))
        faults = {
            "absorb needs an exact fit without a penalty. Leave out the one or the other: a "
            "category that is not absorbed still gets an effect for each level.": self.absorb
            and (is_penalised or self.descent or self.firth or self.flexible),
            "absorb needs one target, of at most two classes.": self.absorb
            and (target.family.outputs > 1 or len(target.classes) > 2),
            f"flexible cannot be combined with cluster. {_OWN_WAY}": self.flexible and is_clustered,
            'cv_rule needs alpha="cv".': self.cv_rule != "best" and self.alpha != "cv",
            'scoring needs alpha="cv".': self.scoring is not None and self.alpha != "cv",
            "margins need an exact, unpenalised fit, with errors on.": self.margins
            and (self.flexible or not has_errors),
            "Folds keep groups together or follow time, not both.": in_time and is_grouped,
            "split needs folds, and there are none.": in_time and not (self.tunes or self.held_out),
            "hc2 needs a model with one score for each row. Use hc1 or hc3.": self.errors == "hc2"
            and target.family.has_free_shift,
            "Robust and clustered errors need an exact, unpenalised fit of one target, with "
            "errors on.": wants_sandwich and not (has_errors and len(target.prediction_names) == 1),
            f"firth needs a logistic model, but this one is {target.family.name}.": self.firth
            and type(target.family) is not Logistic,
        }
        for message, applies in faults.items():
            if applies:
                raise InputError(message)

    def check_for(self, target: Target) -> None:
        given = {
            "threshold": self.threshold != 0.5,
            "positive": self.positive is not None,
            "class_weight": self.class_weight is not None and not target.classifies,
        }
        for name, is_given in given.items():
            if is_given and not target.has_positive_class:
                needs = "a classifier" if name == "class_weight" else "a model of two classes"
                raise InputError(f"{name} needs {needs}, but this model is {target.family.name}.")
        family, is_ordered = target.family, target.family.response.is_ordered
        refused = {
            "gradient descent, which cannot estimate its own parameters": self.descent
            and family.has_auxiliary,
            "quasi errors, which are for Poisson counts and trials": self.errors == "quasi"
            and not family.checks_dispersion,
            f"{self.errors} errors. Use hc0 or hc1": is_ordered and self.errors in ("hc2", "hc3"),
            "fit without an intercept, since its thresholds are the intercepts": is_ordered
            and not self.fit_intercept,
            "precision weights. Its weights are counts or sampling weights": self.weight_kind
            == "precision"
            and not family.has_deviance,
        }
        for what, applies in refused.items():
            if applies:
                raise InputError(f"The {family.name} model has no {what}.")

    def to_plain(self) -> dict[str, Any]:
        """For the model file. Splitters, lists of rows and a model to start from are not kept."""
        values = {one.name: getattr(self, one.name) for one in fields(self) if one.repr}
        if not isinstance(self.cv, Integral | Folds):
            values["cv"] = 5
        if self.descent and self.descent.starts_from_model:
            values["solver"] = replace(self.descent, start="zeros")
        for name in ("class_weight", "penalty_factor"):
            if isinstance(values[name], Mapping):
                values[name] = {"pairs": list(values[name].items())}  # JSON keys can only be text
            elif hasattr(values[name], "tolist"):
                values[name] = values[name].tolist()
        plain: dict[str, Any] = to_plain(values)
        return plain


def restore(plain: dict[str, Any]) -> dict[str, Any]:
    """The arguments of ``Spec`` that ``to_plain`` wrote down."""
    values = dict(plain)
    for name, kind in (("solver", GradientDescent), ("cv", Folds)):
        if isinstance(values.get(name), dict):
            values[name] = kind(**values[name])
    for name in ("class_weight", "penalty_factor"):
        if isinstance(values.get(name), dict):
            values[name] = dict(values[name]["pairs"])
    return values
