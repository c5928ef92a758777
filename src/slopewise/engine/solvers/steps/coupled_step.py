"""The step of proximal Newton, where groups or constraints tie the parameters to each other.

It is the minimum of a quadratic model by the method of multipliers, whose inner problems have a
gradient and so yield to Newton's method: Li, Sun and Toh (2018), "A highly efficient semismooth
Newton augmented Lagrangian method for solving lasso problems". Constraints may repeat each other,
and the Hessian may be singular.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from slopewise.engine.constraints import Constraints
from slopewise.engine.penalty import soft_threshold
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

# The parameters are scaled so that the Hessian's diagonal is about 1.
_DAMPING = 1e-11
_STIFFNESS, _STIFFER, _STIFFEST = 30.0, 30, 1e8
_ROUNDS, _STEPS, _PATIENCE = 300, 200, 20
_EXACT = 1e-4  # the slope at the end of a step, beside that at its start
_MET, _UNMET = 1e-13, 1e-7  # residuals, beside the greatest parameter


class Norm(NamedTuple):
    """The length of ``root @ params[places]``."""

    places: Array
    root: Array


class _Part(ABC):
    """A convex function of an image of the parameters, which has a proximal step."""

    multipliers: Array

    @abstractmethod
    def image(self, params: Array) -> Array: ...

    @abstractmethod
    def pull(self, forces: Array) -> Array: ...

    @abstractmethod
    def forces(self, values: Array, stiffness: float) -> Array:
        """``stiffness`` times what the proximal step takes off, without a difference's rounding."""

    @abstractmethod
    def stiffen(self, matrix: Array, values: Array, stiffness: float) -> None:
        """Add the derivative of the pulled ``forces``."""

    def shifted(self, params: Array, stiffness: float) -> Array:
        return self.image(params) + self.multipliers / stiffness


class _Singles(_Part):
    """The lasso, and the bounds of single parameters."""

    def __init__(self, size: int) -> None:
        self.thresholds, self.multipliers = np.zeros((2, size))
        self.low, self.high = np.full(size, -np.inf), np.full(size, np.inf)

    def image(self, params: Array) -> Array:
        return params

    def pull(self, forces: Array) -> Array:
        return forces

    def proximal(self, values: Array, length: float) -> Array:
        return np.minimum(
            np.maximum(soft_threshold(values, length * self.thresholds), self.low), self.high
        )

    def _is_pinned(self, own: Array) -> Array:
        return ((own == 0) & (self.thresholds > 0)) | (own == self.low) | (own == self.high)

    def forces(self, values: Array, stiffness: float) -> Array:
        own = self.proximal(values, 1 / stiffness)
        free = np.copysign(self.thresholds, own)
        return np.where(self._is_pinned(own), stiffness * (values - own), free)

    def stiffen(self, matrix: Array, values: Array, stiffness: float) -> None:
        is_pinned = self._is_pinned(self.proximal(values, 1 / stiffness))
        np.einsum("ii->i", matrix)[:] += stiffness * is_pinned


class _Lines(_Part):
    """``lines @ params >= lower``."""

    def __init__(self, size: int) -> None:
        self.lines, self.lower, self.multipliers = np.zeros((0, size)), np.zeros(0), np.zeros(0)
        self._in_gram, self._gram = np.zeros(0, bool), np.zeros((size, size))

    def add(self, lines: Array, lower: Array) -> None:
        lengths = np.linalg.norm(lines, axis=1)
        self.lines = np.vstack([self.lines, lines / lengths[:, None]])
        self.lower = np.r_[self.lower, lower / lengths]
        self.multipliers = np.r_[self.multipliers, np.zeros(len(lower))]
        self._in_gram = np.r_[self._in_gram, np.zeros(len(lower), bool)]

    def image(self, params: Array) -> Array:
        return self.lines @ params

    def pull(self, forces: Array) -> Array:
        return forces @ self.lines

    def forces(self, values: Array, stiffness: float) -> Array:
        return stiffness * np.minimum(values - self.lower, 0)

    def stiffen(self, matrix: Array, values: Array, stiffness: float) -> None:
        """Few lines come or go from one step to the next."""
        is_active = values < self.lower
        if len(changed := np.flatnonzero(is_active != self._in_gram)):
            lines = self.lines[changed]
            self._gram += lines.T * np.where(is_active[changed], 1, -1) @ lines
        self._in_gram = is_active
        matrix += stiffness * self._gram


class _Groups(_Part):
    def __init__(self, norms: list[Norm], size: int, earlier: Array | None) -> None:
        heights = [len(one.root) for one in norms]
        self.owners = np.repeat(np.arange(len(norms)), heights)
        self.strengths = np.array([np.linalg.norm(x.root) / len(x.root) ** 0.5 for x in norms])
        self.norms = [
            Norm(x.places, x.root / s) for x, s in zip(norms, self.strengths, strict=True)
        ]
        self.matrix = np.zeros((len(self.owners), size))
        for at, (places, root) in enumerate(self.norms):
            self.matrix[np.ix_(self.owners == at, places)] = root
        self.multipliers = np.zeros(len(self.owners)) if earlier is None else earlier

    def image(self, params: Array) -> Array:
        return self.matrix @ params

    def pull(self, forces: Array) -> Array:
        return forces @ self.matrix

    def lost(self, values: Array, length: float) -> Array:
        """The share of each group's length that the proximal step takes."""
        lengths, most = np.sqrt(np.bincount(self.owners, values**2)), length * self.strengths
        return most / np.maximum(lengths, most)

    def forces(self, values: Array, stiffness: float) -> Array:
        return stiffness * values * self.lost(values, 1 / stiffness)[self.owners]

    def stiffen(self, matrix: Array, values: Array, stiffness: float) -> None:
        first = 0
        for (places, root), lost in zip(self.norms, self.lost(values, 1 / stiffness), strict=True):
            own, first, block = values[first : first + len(root)], first + len(root), root.T @ root
            if lost < 1:
                along = own @ root / np.linalg.norm(own)
                block -= np.outer(along, along)
            matrix[np.ix_(places, places)] += stiffness * lost * block


class CoupledStep:
    """It keeps its multipliers from one model to the next.

    ``mapping`` turns the parameters into the coefficients that the ``constraints`` are on.
    """

    def __init__(self, constraints: Constraints | None, mapping: Array, diagonal: Array) -> None:
        size = len(diagonal)
        self._scale = np.sqrt(np.maximum(diagonal, 1e-12 * diagonal.max(initial=0) + 1e-300))
        self._constraints, self._mapping = constraints, mapping / self._scale
        self._singles, self._lines = _Singles(size), _Lines(size)
        self._groups: _Groups | None = None
        self._known: set[tuple[int, ...]] = set()  # each condition with its cases

    def is_feasible(self, params: Array) -> bool:
        scaled, singles, lines = params * self._scale, self._singles, self._lines
        self._learn_conditions(scaled)
        slack = np.r_[
            scaled - singles.low, singles.high - scaled, lines.image(scaled) - lines.lower
        ]
        return bool((slack >= -100 * _MET * np.abs(scaled).max(initial=0)).all())

    def solve(
        self, hessian: Array, gradient: Array, start: Array, thresholds: Array, norms: list[Norm]
    ) -> Array:
        scale = self._scale
        self._singles.thresholds = thresholds / scale
        if norms:
            scaled = [Norm(places, root / scale[places]) for places, root in norms]
            earlier = self._groups.multipliers if self._groups else None
            self._groups = _Groups(scaled, len(scale), earlier)
        hessian = hessian / scale / scale[:, None]
        np.einsum("ii->i", hessian)[:] += _DAMPING
        return self._minimum(_Model(hessian, gradient / scale, start * scale)) / scale

    def _minimum(self, model: "_Model") -> Array:
        params, stiffness, waited = model.start, _STIFFNESS, 0
        parts = [self._singles, self._lines, *filter(None, [self._groups])]
        self._learn_conditions(params)
        for _ in range(_ROUNDS):
            params = model.minimum(parts, params, stiffness)
            values, residual = [part.shifted(params, stiffness) for part in parts], 0.0
            for part, own in zip(parts, values, strict=True):
                earlier, part.multipliers = part.multipliers, part.forces(own, stiffness)
                residual = max(residual, np.abs(part.multipliers - earlier).max(initial=0))
            residual /= stiffness * model.size(params)
            if self._learn_conditions(params, max(residual, _MET) * model.size(params)):
                continue
            waited += stiffness == _STIFFEST
            if residual <= _MET or waited > _PATIENCE:
                break
            stiffness = min(_STIFFER * stiffness, _STIFFEST)
        if not residual <= _UNMET:
            raise _contradiction()
        params = self._singles.proximal(values[0], 1 / stiffness)  # with its exact zeros and bounds
        if groups := self._groups:
            for at in np.flatnonzero(groups.lost(values[-1], 1 / stiffness) == 1):
                params[groups.norms[at].places] = 0
        return params

    def _learn_conditions(self, params: Array, accuracy: float = 0) -> bool:
        """Add each condition that fails here, in its worst case; whether there was a new one.

        Where many cases tie, each fails by about the ``accuracy`` to which the known ones hold.
        """
        if (constraints := self._constraints) is None:
            return False
        slack, chosen = constraints.worst(self._mapping @ params)
        keys = {at: (at, *chosen[at].tolist()) for at in np.flatnonzero(slack < 0).tolist()}
        if not len(new := np.array([at for at in keys if keys[at] not in self._known], int)):
            return False
        lines = constraints.lines_of(new, chosen[new], self._mapping)
        counts = np.count_nonzero(lines, axis=1)
        fails = (counts < 2) | (-slack[new] > accuracy * np.linalg.norm(lines, axis=1))
        lines, lower, counts = lines[fails], constraints.lower[new[fails]], counts[fails]
        self._known |= {keys[at] for at in new[fails].tolist()}
        if (counts == 0).any():
            raise _contradiction()
        self._lines.add(lines[counts > 1], lower[counts > 1])
        for line, bound in zip(lines[counts == 1], lower[counts == 1], strict=True):
            at, singles = np.flatnonzero(line)[0], self._singles
            if line[at] > 0:
                singles.low[at] = max(singles.low[at], bound / line[at])
            else:
                singles.high[at] = min(singles.high[at], bound / line[at])
            if singles.low[at] > singles.high[at]:
                raise _contradiction()
        return bool(fails.any())


def _contradiction() -> InputError:
    return InputError(
        "The bounds and directions cannot all hold. They contradict each other, or rule out 0 for "
        "a term that is constant or redundant."
    )


class _Model(NamedTuple):
    hessian: Array
    gradient: Array  # at the start
    start: Array

    def size(self, params: Array) -> float:
        return float(np.abs([params, self.start, self.gradient]).max(initial=1e-150))

    def minimum(self, parts: list[_Part], params: Array, stiffness: float) -> Array:
        """Of the augmented Lagrangian."""
        for _ in range(_STEPS):
            own, matrix = self.gradient + self.hessian @ (params - self.start), self.hessian.copy()
            values, gradient = [part.shifted(params, stiffness) for part in parts], own.copy()
            for part, at in zip(parts, values, strict=True):
                gradient += part.pull(part.forces(at, stiffness))
                part.stiffen(matrix, at, stiffness)
            step = -Factor(matrix).solve(gradient)
            decrement, images = -float(gradient @ step), [part.image(step) for part in parts]
            line = _Line(own @ step, step @ self.hessian @ step, parts, values, images, stiffness)
            if decrement <= (1e-10 * self.size(params)) ** 2:  # it is all rounding
                is_flat = np.abs(step).max(initial=0) > 0.1 * _UNMET * self.size(params)
                return params if is_flat else params + step  # which might pass a corner
            slope = line.slope(1)
            if abs(slope) <= _EXACT * decrement:  # it has passed no corner, and little curve
                return params + step
            params = params + step * (1 if slope < 0.1 * decrement else line.lowest(decrement))
        return params


class _Line(NamedTuple):
    """The augmented Lagrangian along a step."""

    first_slope: float  # of the model alone
    curvature: float
    parts: list[_Part]
    values: list[Array]
    images: list[Array]
    stiffness: float

    def slope(self, length: float) -> float:
        each = zip(self.parts, self.values, self.images, strict=True)
        forces = (part.forces(at + length * way, self.stiffness) @ way for part, at, way in each)
        return float(self.first_slope + length * self.curvature + sum(forces))

    def lowest(self, first_fall: float) -> float:
        from scipy.optimize import brentq

        def steep(length: float) -> float:
            slope = self.slope(length) if length else -first_fall
            return slope if abs(slope) > 0.01 * first_fall else 0.0

        return brentq(steep, 0, 1, xtol=1e-300, rtol=1e-12, disp=False)
