"""The coordinates that solvers work in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.support.arrays import Array, as_slice


@dataclass(frozen=True, eq=False)
class Basis:
    """Maps a solver's parameters to the coefficients of the slots.

    The first parameters are single slots, scaled. The rest are *derived* columns, each a
    combination of slots, which stand in for nearly collinear slots. Other slots stay at zero.
    """

    plain: Array
    scale: Array  # of every slot
    derived: Array  # one line of slot weights for each derived column
    shift: Array | None = None  # centres scattered slots, by way of the intercept; not with derived
    replaced: tuple[int, ...] = ()  # the slot that each derived column stands in for
    absorbed: tuple[range, ...] = ()  # the slots of categories that no Hessian is to hold

    @classmethod
    def of(cls, free: Array, scale: Array, shift: Array | None = None) -> "Basis":
        return cls(np.flatnonzero(free), scale, np.zeros((0, len(scale))), shift)

    @property
    def size(self) -> int:
        return len(self.plain) + len(self.derived)

    @property
    def has_intercept(self) -> bool:
        return bool(len(self.plain) and self.plain[0] == 0)

    @property
    def origins(self) -> Array:
        """The slot that each parameter stands for."""
        return np.concatenate([self.plain, np.array(self.replaced, dtype=self.plain.dtype)])

    @property
    def log_determinant(self) -> float:
        """Of the map from parameters to the coefficients of their ``origins``."""
        derived = np.linalg.slogdet(self.derived[:, list(self.replaced)])[1]
        return float(derived - np.log(self.scale[self.plain]).sum())

    def without_derived(self) -> "Basis":
        """The same models, by the slots themselves."""
        if not len(self.derived):
            return self
        return Basis(np.sort(self.origins), self.scale, self.derived[:0])

    @property
    def slots_in_use(self) -> Array:
        """Whether any parameter moves each slot."""
        used: Array = np.asarray(self.derived.any(axis=0))
        used[self.plain] = True
        return used

    @property
    def suits_float32(self) -> bool:
        """Whether squares of the columns stay well within its range."""
        return not len(self.derived) and bool(np.abs(np.log10(self.scale)).max() < 10)

    @cached_property
    def _inverse_scale(self) -> Array:
        return 1 / self.scale[self.plain]

    @cached_property
    def _scaled_shift(self) -> Array | float:
        return 0 if self.shift is None else self.shift[self.plain] * self._inverse_scale

    @cached_property
    def _pick(self) -> Array | slice:
        return as_slice(self.plain)

    def coefficients(self, params: Array) -> Array:
        coef = np.zeros((len(params), len(self.scale)))
        if isinstance(self._pick, slice):
            np.multiply(params[:, : len(self.plain)], self._inverse_scale, out=coef[:, self._pick])
        else:
            coef[:, self._pick] = params[:, : len(self.plain)] * self._inverse_scale
        if len(self.derived):
            coef += params[:, len(self.plain) :] @ self.derived
        if self.shift is not None:
            coef[:, 0] -= coef @ self.shift
        return coef

    def parameters(self, coef: Array) -> Array:
        """The inverse of ``coefficients``."""
        if self.shift is not None:
            coef = np.column_stack([coef[:, 0] + coef @ self.shift, coef[:, 1:]])
        if not len(self.derived):
            return (coef * self.scale)[:, self.plain]
        own = list(self.replaced)
        last = np.linalg.solve(self.derived[:, own].T, coef[:, own].T).T
        return np.hstack([((coef - last @ self.derived) * self.scale)[:, self.plain], last])

    def pull(self, gradient: Array) -> Array:
        """A gradient by coefficients, as a gradient by parameters."""
        plain = gradient[:, self._pick] * self._inverse_scale
        if self.shift is not None:
            plain -= gradient[:, :1] * self._scaled_shift
        return np.hstack([plain, gradient @ self.derived.T]) if len(self.derived) else plain

    def pull_gram(self, gram: Array) -> Array:
        """The same for a Gram matrix of the slots followed by the derived and other columns."""
        pick, factor = self._pick, self._inverse_scale
        if self.shift is not None:
            pair = np.zeros((2, len(gram)))
            pair[0, : len(self.shift)] = self.shift
            pair[1] = gram[0] - 0.5 * gram[0, 0] * pair[0]
            across = pair.T @ np.ascontiguousarray(pair[::-1])
            gram = np.subtract(gram, across, out=across)
        if further := len(gram) - len(self.scale):
            pick = np.concatenate([self.plain, np.arange(len(self.scale), len(gram))])
            factor = np.concatenate([factor, np.ones(further)])
        pulled = gram[pick][:, pick] * factor
        pulled *= factor[:, None]
        return pulled

    def pull_diagonal(self, diagonal: Array) -> Array:
        """The same for a diagonal matrix, of which the plain slots' part is returned."""
        return diagonal[..., self._pick] * self._inverse_scale**2
