"""A model's saved covariance, and the errors of whatever follows from its coefficients."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from slopewise.errors import InputError
from slopewise.inference.analyses.within_levels import absorbed_columns, within_levels
from slopewise.inference.degrees import Degrees
from slopewise.model import Model, Statistics
from slopewise.support.arrays import Array
from slopewise.support.notes import listing
from slopewise.terms.designs.design import Design

LARGEST_SAVED_COVARIANCE = 600  # parameters
_ORTHOGONAL = 1e-7


def statistics_of(model: Model, wanted: str) -> Statistics:
    """``wanted`` names the analysis, for the refusal of a model that has no covariance."""
    record, statistics = model.record, model.record.statistics
    if statistics is None:
        cure = f". Fit it with {record.way_to_classical}" if record.way_to_classical else ""
        if record.penalised:
            reason = f"its estimates are shrunk{cure}"
        elif record.result.method == "descent":
            reason = f"it was fitted by gradient descent{cure}"
        elif len(model.target.prediction_names) > 1:
            reason = "it has several targets. Fit one at a time"
        elif record.settings.get("errors") in (None, "none"):
            reason = "it was fitted with errors off"
        else:
            reason = "it has no standard errors. The notes of its summary say why"
    elif statistics.covariance_root is None and (names := absorbed_columns(model)):
        reason = f"the levels of {listing(names)} are absorbed, and theirs is not kept"
    elif statistics.covariance_root is None:
        reason = f"none is kept for more than {LARGEST_SAVED_COVARIANCE} parameters"
    elif np.isnan(statistics.std_errors).all():
        reason = "no coefficient has a standard error. The notes of its summary say why"
    elif statistics.information is None:
        reason = "it was saved by an earlier slopewise. Fit it again"
    else:
        return statistics
    raise InputError(f"For {wanted} a covariance is needed, and this model has none: {reason}.")


def shown_root(model: Model, wanted: str) -> Array:
    """Any by lines by columns, for ``model.shown``. NaN where there is no standard error."""
    statistics = statistics_of(model, wanted)
    root = np.array(statistics.covariance_root)
    root[..., 0] -= root[..., 1:] @ model.centre
    return np.where(np.isnan(statistics.std_errors), np.nan, root)


def covariance(model: Model) -> Array:
    """In the order of the summary's coefficients."""
    if set(absorbed_columns(model)) <= set(model.record.settings.get("absorb") or ()):
        model = within_levels(model)  # the summary does not list those levels
    root = shown_root(model, "cov_")
    root = root if model.shows_intercept else root[..., 1:]
    flat = root.reshape(len(root), -1)
    return flat.T @ flat


def estimated_columns(model: Model, with_redundant: bool = False) -> Array:
    """Of the intercept and the terms."""
    columns = np.ones(1 + model.design.size, dtype=bool)
    columns[0] = model.record.settings.get("fit_intercept", True)
    for kind in ("gap",) if with_redundant else ("gap", "constant", "redundant"):
        columns[1:][model.record.status.get(kind, [])] = False
    return columns


def root_in_slots(model: Model, design: Design, root: Array) -> Array:
    """A saved root as any by outputs by slots, for centred blocks."""
    if model.target.family.has_free_shift:
        root = np.insert(root, model.reference or 0, 0, axis=1)
    return model.slot_coefficients(design, root[..., 0], root[..., 1:])


def columns_in_slots(model: Model, design: Design) -> Array:
    """The level and each coefficient, as a line of the slots' coefficients."""
    units = np.eye(1 + design.size)
    return model.slot_coefficients(design, units[:, 0], units[:, 1:])


def shown_degrees(model: Model) -> Degrees:
    """For contrasts of ``model.shown``, whose intercept is at zero."""
    degrees = Degrees.of(statistics_of(model, "tests"))
    if degrees.moments is None:
        return degrees
    root = np.array(degrees.moments.root)
    root[:, 0] -= root[:, 1:] @ model.centre
    return replace(degrees, moments=replace(degrees.moments, root=root))


class Uncertainty:
    """The delta method. Gradients are any by outputs by the slots of centred blocks."""

    def __init__(self, model: Model, design: Design, wanted: str) -> None:
        self.model, self.design, self.statistics = model, design, statistics_of(model, wanted)

    def judge(
        self, estimates: Array, gradients: Array, by_cuts: Array | None = None
    ) -> tuple[Array, Array]:
        """The estimates, which are NaN where the data cannot tell them, and their errors."""
        assert self.statistics.covariance_root is not None
        root = root_in_slots(self.model, self.design, self.statistics.covariance_root)
        spread = np.tensordot(gradients, root, ((1, 2), (1, 2)))
        thresholds = self.statistics.thresholds
        if by_cuts is not None and thresholds and thresholds.cuts_root is not None:
            spread += by_cuts @ thresholds.cuts_root[:, 1:].T
        errors = np.sqrt(np.einsum("gm,gm->g", spread, spread))
        undecided = self._moved_by(gradients, self._aliases)
        unbounded = self._moved_by(gradients, self._units(self._without_errors))
        return np.where(undecided, np.nan, estimates), np.where(
            undecided | unbounded, np.nan, errors
        )

    def dfs(self, gradients: Array) -> Array | float | None:
        """Of each one's t distribution."""
        if self.statistics.dfs is None:
            return self.statistics.df
        return Degrees.of(self.statistics).each(
            gradients @ columns_in_slots(self.model, self.design).T
        )

    def is_estimable(self, weights: Array) -> Array:
        """Of each sum of the coefficients that tables show: any by lines by columns."""
        changes = self._aliases.copy()
        changes[:, 0] -= changes[:, 1:] @ self.model.centre
        scale = np.append(1, np.where(self.model.deviation > 0, self.model.deviation, 1))
        sizes = np.linalg.norm(weights / scale, axis=2)[..., None]
        rounding = _ORTHOGONAL * sizes * np.linalg.norm(changes * scale, axis=1)
        return np.asarray((np.abs(weights @ changes.T) <= rounding).all(axis=(1, 2)))

    def _units(self, terms: Array) -> Array:
        return (terms[:, None] + 1 == np.arange(1 + self.design.size)) * 1.0

    def _marked(self, *kinds: str) -> Array:
        status = self.model.record.status
        return np.array([at for kind in kinds for at in status.get(kind, [])], dtype=int)

    @property
    def _without_errors(self) -> Array:
        unknown = np.flatnonzero(np.isnan(self.statistics.std_errors[:, 1:]).any(axis=0))
        return np.setdiff1d(unknown, self._marked("constant", "redundant"))

    @property
    def _aliases(self) -> Array:
        constant, information = self._marked("constant"), self.statistics.information
        lines = self._units(constant)
        lines[:, 0] = (self.model.centre - self.model.mean)[constant]
        if information is None or information.aliases is None:
            return lines
        return np.vstack([lines, information.aliases])

    @cached_property
    def _scale(self) -> Array:
        scale = np.ones(self.design.slots)
        scale[self.design.coef_slots] = np.where(self.model.deviation > 0, self.model.deviation, 1)
        return scale

    def _moved_by(self, gradients: Array, changes: Array) -> Array:
        lines = self.model.slot_coefficients(self.design, changes[:, 0], changes[:, 1:])
        sizes = np.linalg.norm(gradients / self._scale, axis=(1, 2))[:, None, None]
        rounding = _ORTHOGONAL * sizes * np.linalg.norm(lines * self._scale, axis=1)
        return np.asarray((np.abs(gradients @ lines.T) > rounding).any(axis=(1, 2)))


def gap_lines(estimates: Array, errors: Array) -> list[str]:
    """Why a table has empty cells."""
    lines = []
    if np.isnan(estimates).any():
        lines.append(
            "An empty estimate is one that the data cannot tell, as when no row has some "
            "combination of levels, or a term is redundant."
        )
    if (np.isnan(errors) & ~np.isnan(estimates)).any():
        lines.append("An estimate without an error rests on a coefficient that has none.")
    return lines
