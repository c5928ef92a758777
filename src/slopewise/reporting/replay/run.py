"""The weights of a descent at some of its epochs, and the cost around them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.solvers.descent import cost_factor
from slopewise.fitting.descent.costs import Weighing
from slopewise.fitting.estimation.problem import weigh_classes
from slopewise.fitting.training import Trained
from slopewise.inference.analyses.outcomes import Outcomes
from slopewise.inference.sample import Sample
from slopewise.model import Model
from slopewise.support.arrays import Array

_MOST_FRAMES = 60  # of each spacing
_MOST_WEIGHTS = 20_000
_GRID = 35


class Plane(NamedTuple):
    """The weights at ``(x, y)`` are ``origin + x * directions[0] + y * directions[1]``."""

    origin: Array
    directions: Array
    path: Array  # frames by directions
    free: list[int]  # the weight along each direction, if those are all that the model has


@dataclass(frozen=True, eq=False)
class Run:
    model: Model
    sample: Sample
    weighing: Weighing
    epochs: Array
    weights: Array  # frames by outputs by the intercept and the terms, laid out as ``model.coef``

    @classmethod
    def of(cls, trained: Trained) -> "Run | None":
        """None but for a descent that was just run: a model file keeps only the last weights."""
        model, sample, result = trained.model, trained.sample, trained.model.record.result
        epochs, coef, intercept = (
            result.history_epochs,
            result.coef_history,
            result.intercept_history,
        )
        if sample is None or epochs is None or coef is None or intercept is None:
            return None
        if len(epochs) < 2 or model.coef.size > _MOST_WEIGHTS:
            return None
        # Most of the change comes early, so half of the frames are spaced by ratio.
        last = len(epochs) - 1
        spaced = np.r_[np.geomspace(1, last, _MOST_FRAMES), np.linspace(0, last, _MOST_FRAMES + 1)]
        kept = np.unique(spaced.round().astype(int))
        weights = np.empty((len(kept), len(model.coef), 1 + model.design.size))
        weights[..., 0] = intercept[kept].reshape(len(kept), -1)
        weights[..., 1:] = coef[kept].reshape(len(kept), *model.coef.shape)
        sample = sample.take(np.flatnonzero(sample.block.weights))
        weighing = trained.weighing or Weighing(model.design)
        return cls(model, sample, weighing, epochs[kept], _sign(model) * weights)

    @property
    def costs(self) -> Array:
        return np.array(self.model.record.result.history)[self.epochs]

    @property
    def shown(self) -> Array:
        """Frames by all weights, with the signs that ``coef_`` has."""
        return _sign(self.model) * self.weights.reshape(len(self.epochs), -1)

    def name(self, weight: int) -> str:
        output, term = divmod(weight, self.weights.shape[2])
        target, design = self.model.target, self.model.design
        name = design.slot_name(int(design.coef_slots[term - 1])) if term else "intercept"
        owners = target.coded if target.classifies else target.names
        return f"{name} ({owners[output]})" if len(self.model.coef) > 1 else name

    def _slots(self, weights: Array) -> Array:
        return self.model.slot_coefficients(self.sample.design, weights[..., 0], weights[..., 1:])

    def scores(self, block: Block) -> Array:
        """Frames by outputs by rows."""
        return np.array([block.scores(slots) for slots in self._slots(self.weights)])

    def outcomes(self, block: Block) -> Array:
        """Frames by outcomes by rows."""
        scorer = self.model.bind(self.sample.design)
        return np.array([Outcomes(scorer, scores).values for scores in self.scores(block)])

    @cached_property
    def moving(self) -> list[int]:
        """The weights that change, by how much that moves the linear predictor."""
        moves = np.ptp(self.weights, axis=0) * self._units
        order = np.argsort(-moves.ravel(), kind="stable")
        return order[: np.count_nonzero(moves)].tolist()

    def _standardised(self, weights: Array) -> Array:
        """As they would be for standardised columns, where their sizes compare."""
        scaled = weights * self._units
        scaled[..., 0] += weights[..., 1:] @ self._origin
        return scaled

    @property
    def _has_intercept(self) -> bool:
        return bool(self.model.record.settings.get("fit_intercept", True))

    @property
    def _origin(self) -> Array:
        return self.model.mean * self._has_intercept

    @property
    def _units(self) -> Array:
        return np.r_[1, np.where(self.model.deviation > 0, self.model.deviation, 1)]

    @cached_property
    def plane(self) -> Plane:
        """Of more than two weights, that through the last ones which lies nearest to the path."""
        flat = self.weights.reshape(len(self.epochs), -1)
        free = [
            at for at in range(flat.shape[1]) if self._has_intercept or at % self.weights.shape[2]
        ]
        if len(free) <= 2:
            directions = _sign(self.model) * np.eye(flat.shape[1])[free[::-1]]
            return Plane(0 * flat[0], directions, flat @ directions.T, free[::-1])
        steps = self._standardised(self.weights - self.weights[-1]).reshape(flat.shape)
        directions = np.linalg.svd(steps, full_matrices=False)[2][:2]
        directions *= np.where(directions @ steps[0] > 0, -1, 1)[:, None]  # it starts at the left
        own = directions.reshape(2, *self.weights.shape[1:]) / self._units
        own[..., 0] -= own[..., 1:] @ self._origin
        return Plane(flat[-1], own.reshape(2, -1), steps @ directions.T, [])

    @np.errstate(all="ignore")
    def surface(self) -> tuple[Array, Array]:
        """The grid's lines along each direction, and the costs with the last direction first."""
        path, block, family = self.plane.path, self.sample.block, self.model.target.family
        if self.weighing.class_weights is not None:
            block = weigh_classes(block, self.weighing.class_weights)
        widths = np.ptp(path, axis=0)
        widths = np.where(widths > 1e-9 * widths.max(), widths, widths.max() or 1)
        middle = (path.min(axis=0) + path.max(axis=0)) / 2
        lines = np.linspace(middle - 0.9 * widths, middle + 0.9 * widths, _GRID).T
        points = np.stack(np.meshgrid(*lines), axis=-1)

        origin, *directions = np.reshape(
            [self.plane.origin, *self.plane.directions], (-1, *self.weights.shape[1:])
        )
        base = block.scores(self._slots(origin))
        moves = np.array([replace(block, offset=None).scores(self._slots(x)) for x in directions])
        target, shares = family.expand(block.target), block.weights / block.weights.sum()

        def cost(point: Array) -> float:
            loss = family.loss(base + np.tensordot(point, moves, 1), target) @ shares
            coef = (origin + np.tensordot(point, directions, 1))[:, 1:]
            return float(cost_factor(family) * (loss + self.weighing.penalised(coef)[0]))

        return lines, np.apply_along_axis(cost, -1, points)


def _sign(model: Model) -> int:
    return 1 if model.target.positive else -1
