"""Whether a model that was read from a file holds together. A fault raises ``ValueError``."""

from typing import Any, Required, TypedDict

import numpy as np

from slopewise.families.ordered import Ordered
from slopewise.families.target import Label, Target
from slopewise.model.model import Model
from slopewise.model.record import Record, Shrinkage, Statistics, Variances
from slopewise.support.plain import from_plain
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import KINDS, Feature
from slopewise.terms.plain.random_effects import random_terms

_OfClass = TypedDict(
    "_OfClass",
    {"class": Label, "precision": float, "recall": float, "f1": float, "support": int | float},
)


class _Bin(TypedDict):
    weight: float
    predicted: float
    observed: float


class _Tables(TypedDict, total=False):
    """The quality figures that are not single numbers."""

    rows: Required[int]
    baseline: Required[dict[str, float]]
    method: str
    scope: str
    new_levels_of: list[str]
    new_levels: dict[str, float]
    straight: dict[str, float]
    per_class: list[_OfClass]
    confusion: list[list[float]]
    calibration: list[_Bin]


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_model(model: Model) -> None:
    _check_target(model.target)
    _check_design(model.design)
    require(0 < model.threshold < 1, "the threshold is no probability")
    outputs, size = model.target.family.outputs, model.design.size
    shapes = {"coef": (outputs, size), "intercept": (outputs,), "level": (outputs,)}
    shapes |= {"span": (2, size)} | dict.fromkeys(("centre", "mean", "deviation"), (size,))
    shapes |= {} if model.moved is None else {"moved": (outputs, 1 + size)}
    for name, shape in shapes.items():
        values = getattr(model, name)
        require(values.shape == shape, f"{name} does not fit the terms")
        require((np.abs(values) < 1e300).all(), f"{name} is not finite")
    with np.errstate(over="ignore", invalid="ignore"):
        shifts = model.coef * model.centre
        error = np.abs(model.intercept + shifts.sum(axis=1) - model.level)
        rounding = 1e-12 * (np.abs(shifts).sum(axis=1) + np.abs(model.level))
    require((error <= rounding).all(), "intercept, centre and level disagree")
    schema = model.schema
    require(schema.missing in ("auto", "impute", "drop", "error"), "missing is not known")
    require(schema.decimal in (None, ".", ","), "the decimal mark is not known")
    require(len(schema.offsets) <= outputs, "there are too many offsets")
    _check_record(model.record, model)
    wanted = 0 if model.target.classifies else outputs
    require(len(model.spreads) in (0, wanted), "the spreads do not fit the targets")
    for spread in model.spreads:
        spread.check()
    if (classical := model.classical) is not None:
        is_alike = (
            classical.coef.shape[0] == outputs and classical.target.names == model.target.names
        )
        require(is_alike and classical.record.statistics, "the classical fit is another model's")


def _check_target(target: Target) -> None:
    classes = len(target.classes)
    fits = classes >= 2 if target.classifies else classes == 0
    require(fits and target.names, "the classes do not fit the kind of model")
    require(classes == 2 or not target.has_positive_class, "there must be two classes")
    response = target.family.response
    if isinstance(response, Ordered):
        require(len(response.cuts) == classes - 1, "the cuts do not fit the classes")
    require(response.allows_several or len(target.names) == 1, "there are too many targets")
    require(len(set(target.classes)) == classes, "a class is listed twice")
    require(len({isinstance(x, str) for x in target.classes}) < 2, "the classes differ in type")
    require(all(label == label for label in target.classes), "a class is null")
    require(
        target.positive == 1 or (target.has_positive_class and target.positive == 0),
        "positive is no class",
    )
    require(not (target.transform and classes), "classes cannot be transformed")
    allowed = range(classes if target.family.has_free_shift else 0)
    require(target.reference is None or target.reference in allowed, "reference is no class")


def _check_design(design: Design) -> None:
    if isinstance(design, MatrixDesign):
        require(
            len(design.names or range(design.width)) == design.width,
            "names and columns differ in number",
        )
        require(
            all(0 <= at < design.width for at in design.lifted or ()), "a column is out of range"
        )
        require(design.first_number in (0, 1), "columns are counted from 0 or 1")
        return
    assert isinstance(design, TableDesign)
    require(len(design.named) == len(design.features), "a column is listed twice")
    for feature in design.features:
        _check_feature(feature)
    for term in design.terms:
        require(set(term.columns) <= set(design.named), f"{term.name} has an unknown column")
    for offset in design.offsets:
        require(set(offset.columns) <= set(design.named), "an offset has an unknown column")
    design.check_size(1)
    # Whatever else a term needs of its fields and columns shows on one row.
    try:
        design.encode({one.name: one.typical(1) for one in design.features}, range(1))
    except AssertionError:
        raise ValueError("a term does not fit its column") from None


def _check_feature(feature: Feature) -> None:
    levels, shares = feature.levels, np.array(feature.shares)
    require(feature.kind in KINDS, "a kind of column is unknown")
    require(len(set(levels)) == len(levels) == len(shares), "levels and shares differ in number")
    require(bool(feature.fills) == (feature.kind == "vector"), "a vector's means are misplaced")
    require(bool(levels) == feature.is_category, "levels are misplaced")
    require(
        not levels or (abs(shares.sum() - 1) < 1e-6 and shares.min() >= 0),
        "shares do not add up to 1",
    )
    require(set(feature.spellings.values()) <= set(levels), "a spelling has no level")
    numbers = [feature.fill or 0, *feature.fills, *(feature.range or ())]
    require((np.abs(numbers) < 1e300).all(), f"a figure of {feature.name} is not finite")


def _check_record(record: Record, model: Model) -> None:
    marked = [at for places in record.status.values() for at in places]
    require(all(0 <= at < model.design.size for at in marked), "a term is out of range")
    require(isinstance(record.settings.get("absorb") or [], list), "absorb is no list")
    require(record.result.history, "the history is empty")
    _check_size("the history", record.result.history)
    for figures in (record.train, record.held_out):
        if figures is not None:
            _check_figures(figures, model.target)
    require(record.held_out is None or "method" in record.held_out, "held_out has no method")
    if record.statistics is not None:
        _check_statistics(record.statistics, model.shown.shape)
        _check_thresholds(record.statistics, model.thresholds.size)
    _check_variances(record.random, model.design)
    if record.shrinkage is not None:
        _check_shrinkage(record.shrinkage, model)
    if (tuning := record.tuning) is not None:
        curves = (tuning.alphas, tuning.losses, tuning.std_errors, tuning.nonzero)
        require({c.shape for c in curves} == {(tuning.alphas.size,)}, "the tuning curves differ")
        require(tuning.alphas.size and (tuning.alphas > 0).all(), "the strengths are invalid")
        _check_size("a tuning curve", curves)
        shape = (tuning.alphas.size, len(tuning.terms))
        require(tuning.path is None or tuning.path.shape == shape, "the path does not fit")


def _check_variances(random: Variances | None, design: Design) -> None:
    terms, factors = random_terms(design.terms), random.factors if random else []
    require(len(terms) == len(factors), "the variances do not fit the random effects")
    for term, factor in zip(terms, factors, strict=True):
        square = (len(factor.effects),) * 2
        fits = factor.covariance.shape == square == (term.width,) * 2
        fits &= factor.conditional.shape == (*square, term.factor.size)
        require(fits, f"the variances do not fit {term.name}")
        variances = np.einsum("aaj->aj", np.dstack([factor.covariance, factor.conditional]))
        require((variances >= 0).all() and factor.variance >= 0, "a variance is negative")
        for values in (factor.covariance, factor.conditional, factor.variance):
            _check_size("a variance", values)
    require(random is None or min(random.noise, random.residual or 1) > 0, "the noise is invalid")


def _check_shrinkage(shrinkage: Shrinkage, model: Model) -> None:
    design = model.design
    groups = len(design.groups) if isinstance(design, TableDesign) else design.size
    for figures in (shrinkage.group_edf, shrinkage.group_shares):
        require(figures.shape == (groups,), "the shrinkage does not fit the terms")
        require((figures >= 0).all(), "a share or a number of degrees of freedom is invalid")
    require(shrinkage.edf >= 0 and shrinkage.alpha > 0, "the shrinkage is invalid")
    shapes = {term.name: (len(model.coef), term.size) for term in design.terms}
    for name, errors in shrinkage.std_errors.items():
        require(errors.shape == shapes.get(name), f"the standard errors do not fit {name}")


def _check_size(what: str, values: Any) -> None:
    """NaN and None stand for figures that do not exist."""
    require(not (np.abs(np.array(values, float)) >= 1e300).any(), f"{what} is too large")


def _check_figures(figures: dict[str, Any], target: Target) -> None:
    tables = {key: value for key, value in figures.items() if key in _Tables.__annotations__}
    from_plain(_Tables, tables, "the quality figures")
    from_plain(dict[str, float], {k: v for k, v in figures.items() if k not in tables})
    needed = ("accuracy", "log_loss") if target.classifies else ("rmse",)
    for key in needed:
        require(figures[key] is not None and figures["baseline"][key] is not None, f"{key} is null")
    require(
        {"auc", "calibration"} <= set(figures) or {"r2", "mae"} <= set(figures),
        "a figure is absent",
    )
    if target.classifies:
        classes, counts = len(target.classes), np.array(figures["confusion"], float)
        require(
            counts.shape == (classes, classes) == (len(figures["per_class"]),) * 2,
            "the figures do not fit the classes",
        )
        weights = np.array([one["weight"] for one in figures["calibration"]], float)
        require((counts >= 0).all() and len(weights) and (weights > 0).all(), "a count is invalid")


def _check_thresholds(statistics: Statistics, cuts: int) -> None:
    if (own := statistics.thresholds) is None:
        require(cuts < 2, "the thresholds have no statistics")
        return
    root = statistics.covariance_root
    require(own.std_errors.shape == (cuts,), "std_errors do not fit the thresholds")
    wanted = None if root is None else (len(root), cuts)
    require(getattr(own.cuts_root, "shape", None) == wanted, "the covariance does not fit the cuts")
    for values in (own.std_errors, own.cuts_root):
        _check_size("a statistic", values)


def _check_statistics(statistics: Statistics, shape: tuple[int, ...]) -> None:
    root, profile, inflation = statistics.covariance_root, statistics.profile, statistics.inflation
    require(statistics.std_errors.shape == shape, "std_errors do not fit the terms")
    require(root is None or root.shape[1:] == shape, "the covariance does not fit")
    for values in (statistics.std_errors, root, profile, inflation):
        _check_size("a statistic", values)
    require(profile is None or profile.shape == (3, shape[1]), "the profile does not fit")
    require(inflation is None or inflation.shape == (shape[1] - 1,), "inflation does not fit")
    require(statistics.dfs is None or statistics.dfs.shape == shape[1:], "dfs do not fit")
    require(0 < statistics.level < 1 and (statistics.df or 1) > 0, "the level or df is invalid")
    if statistics.information is not None and root is not None:
        statistics.information.check(root.shape)
    for row in statistics.influential:
        require({"row", "cooks_distance"} <= set(row), "an influential row is incomplete")
