"""Wald tests of linear hypotheses, which are parsed and never evaluated."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import (
    AnalysisTable,
    chosen_level,
    wald_figures,
    wald_headings,
)
from slopewise.inference.analyses.uncertainty import (
    Uncertainty,
    estimated_columns,
    gap_lines,
    shown_degrees,
    shown_root,
)
from slopewise.inference.analyses.within_levels import absorbed_columns, within_levels
from slopewise.inference.distributions import wald
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import quote, unknown
from slopewise.support.syntax import Node, parse


class Hypothesis(NamedTuple):
    name: str
    form: Array  # a weight for each coefficient, and then a constant
    is_of_term: bool = False  # whether it comes from naming a whole term


def test_hypotheses(
    model: Model, texts: Iterable[str], level: float | None = None
) -> AnalysisTable:
    """A row for each hypothesis, and where there are several a last one for all together."""
    model = within_levels(model)
    root, degrees = shown_root(model, "tests"), shown_degrees(model)
    reader, level = _Reader(model), chosen_level(model, level)
    hypotheses = [one for text in texts for one in reader.read(text)]
    if not hypotheses:
        raise InputError('Give a hypothesis, such as "a = b".')
    names, weights = [one.name for one in hypotheses], np.array([one.form for one in hypotheses])
    contrasts = weights[:, :-1].reshape(len(weights), *root.shape[1:])
    is_estimable = Uncertainty(model, model.design, "tests").is_estimable(contrasts)
    lacks_error = np.isnan(root[0]) & (estimated_columns(model) == estimated_columns(model, True))
    for name, contrast in zip(names, contrasts, strict=True):
        if not contrast.any():
            raise InputError(f"{quote(name)} says nothing about any coefficient.")
        if lacks_error[contrast != 0].any():
            raise InputError(f"{quote(name)} is about a coefficient that has no standard error.")
    root, estimates = (
        np.nan_to_num(root.reshape(len(root), -1)),
        weights @ np.append(model.shown, 1),
    )
    spread, hidden = root @ weights[:, :-1].T, np.where(is_estimable, 0, np.nan)
    errors = np.linalg.norm(spread, axis=0) + hidden
    figures = wald_figures(estimates + hidden, errors, degrees.each(contrasts), level)
    lines = ["Wald tests. An estimate is the left side less the right.", *gap_lines(hidden, errors)]
    # Whichever of a term's coefficients are redundant, the others test the term.
    is_whole_term = np.array([one.is_of_term for one in hypotheses])
    if len(names) > 1 and (is_estimable | is_whole_term).all():
        kept = _independent(weights[:, :-1] * np.linalg.norm(root, axis=0), estimates)
        statistic = wald(estimates[kept], spread[:, kept])
        joint = degrees.test(
            "all together", statistic, len(kept), lambda: (contrasts[kept], contrasts[:0])
        )
        last = {"statistic": joint.statistic, "df": joint.denominator_df, "p_value": joint.p_value}
        figures = {
            key: np.append(values, np.array(last.get(key), float))
            for key, values in figures.items()
        }
        names.append(joint.name)
        freedom = (
            joint.df
            if joint.denominator_df is None
            else f"{joint.df} and {joint.denominator_df:.4g}"
        )
        lines.append(
            f"The last statistic is {joint.distribution}, on {freedom} degrees of freedom."
            if joint.statistic is not None
            else "There are too few clusters or times to test them all together."
        )
    return AnalysisTable(
        title="Hypotheses",
        labels={"term": names},
        figures=figures,
        lines=lines,
        headings=wald_headings(degrees.df, level),
    )


def _independent(weights: Array, estimates: Array) -> Array:
    """The hypotheses from which the others follow."""
    from scipy.linalg import qr

    sizes = np.linalg.norm(weights, axis=1)
    weights, estimates = weights / sizes[:, None], estimates / sizes
    upper, order = qr(weights.T, mode="r", pivoting=True)
    kept = order[: np.count_nonzero(np.abs(upper.diagonal()) > 1e-10)]
    implied = estimates[kept] @ np.linalg.lstsq(weights[kept].T, weights.T)[0]
    if not np.allclose(implied, estimates, rtol=1e-6, atol=1e-6):
        raise InputError("The hypotheses contradict each other.")
    return np.asarray(kept)


def _key(name: str) -> str:
    return re.sub(r"[\s`]", "", name)


class _Reader:
    """Where there is a line for each class, a name without a class means every line."""

    def __init__(self, model: Model) -> None:
        design, (lines, width) = model.design, model.shown.shape
        self._absorbed = absorbed_columns(model)
        self._size, self._shape = lines * width, (lines, lines * width + 1)
        self._classes = [f"{line['class']}: " if line else "" for line in model.lines]
        self._places: dict[str, Array] = {}  # of a coefficient, on each line that is meant
        estimated = estimated_columns(model)[1:]
        self._groups = {
            _key(group.name): [design.coef_names[at] for at in group.coefs if estimated[at]]
            for group in design.groups
        }
        for name, members in list(self._groups.items()):
            if column_name := re.fullmatch(r"(?:C|factor)\(([^(),]+)\)", name):
                self._groups.setdefault(column_name[1], members)
        for column, name in enumerate(["intercept", *design.coef_names]):
            if not (column or model.shows_intercept):
                continue
            self._places[name] = np.arange(lines) * width + column
            for line, start in enumerate(self._classes if lines > 1 else ()):
                self._places[start + name] = np.full(lines, line * width + column)
        self._loosely = defaultdict(list)
        for name in self._places:
            self._loosely[_key(name)].append(name)

    def _find(self, text: str) -> str | None:
        alike = self._loosely.get(_key(text), [])
        return text if text in self._places else alike[0] if len(alike) == 1 else None

    def read(self, text: str) -> list[Hypothesis]:
        if not isinstance(text, str):
            raise InputError(f'A hypothesis is text, such as "a = b"; not {quote(text)}.')
        if self._find(text) or _key(text) in self._groups:
            return self._equations(Node("quoted", text, text))
        return [one for item in parse(text) for one in self._equations(item)]

    def _equations(self, node: Node) -> list[Hypothesis]:
        if node.joins("=", "==") and "!=" not in node.operators:
            return [
                one
                for left, right in pairwise(node.operands)
                for one in self._each(
                    f"{left.label} = {right.label}", self._form(left) - self._form(right)
                )
            ]
        if not self._find(node.text) and _key(node.text) in self._groups:
            names = self._groups[_key(node.text)]
            each = (one for name in names for one in self._each(f"{name} = 0", self._unit(name)))
            return [one._replace(is_of_term=True) for one in each]
        return self._each(f"{node.label} = 0", self._form(node))

    def _each(self, name: str, form: Array) -> list[Hypothesis]:
        if not np.isfinite(form).all():
            raise InputError(f"{quote(name)} has a number that is not finite.")
        if (form == form[0]).all():
            return [Hypothesis(name, form[0])]
        return [
            Hypothesis(start + name, line) for start, line in zip(self._classes, form, strict=True)
        ]

    def _unit(self, name: str) -> Array:
        form = np.zeros(self._shape)
        form[np.arange(len(form)), self._places[name]] = 1
        return form

    @np.errstate(all="ignore")
    def _form(self, node: Node) -> Array:
        if node.kind == "number":
            return np.where(
                np.arange(self._size + 1) == self._size, float(node.value), np.zeros(self._shape)
            )
        if name := self._find(node.value if node.is_name else node.text):
            return self._unit(name)
        if node.kind in ("group", "sign") and node.value != "!":
            return self._form(node.operands[0]) * (-1 if node.value == "-" else 1)
        if not node.joins("+", "-", "*", "/"):
            if node.kind == "chain" and not node.joins(":", "^"):
                raise InputError(f"A hypothesis is an equation, and {quote(node.text)} is none.")
            if (
                column := (node.value if node.is_name else node.text).partition("=")[0]
            ) in self._absorbed:
                raise InputError(
                    f"The levels of {column} are absorbed, and their covariance is not kept, so "
                    "they cannot be tested."
                )
            error = unknown("coefficient", node.label, self._places)
            raise InputError(f"{error} A name with spaces or signs goes in `backticks`.")
        form, *rest = map(self._form, node.operands)
        for operator, other in zip(node.operators, rest, strict=True):
            if operator in "+-":
                form = form + other if operator == "+" else form - other
            elif not other[:, :-1].any():
                form = form * other[0, -1] if operator == "*" else form / other[0, -1]
            elif operator == "*" and not form[:, :-1].any():
                form = other * form[0, -1]
            else:
                raise InputError(f"{quote(node.text)} is not linear in the coefficients.")
        return form
