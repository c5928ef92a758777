"""The covariances of random effects, by roots: a level's effects are ``root @ u``.

The ``u`` are independent, with the variance of a row's noise. In the roots' entries, a variance of
zero is a point like any other: Bates and others (2015), "Fitting linear mixed-effects models using
lme4".
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from slopewise.engine.hessian.levels import Levels
from slopewise.support.arrays import Array

_FAINTEST = 1e-10  # a variance that is computed with, over that of a level's own estimate
_NOTHING = 1e-7


@dataclass(frozen=True, eq=False)
class Layout:
    """Lists have an entry for each factor, in the order of the ``levels``."""

    levels: Levels
    masks: list[Array]  # the entries of its root that are not zero
    information: list[float]  # that the rows hold on a typical level

    @cached_property
    def size(self) -> int:
        return int(sum(mask.sum() for mask in self.masks))

    def entries(self, matrices: list[Array]) -> Array:
        return np.concatenate([one[mask] for one, mask in zip(matrices, self.masks, strict=True)])

    def matrices(self, entries: Array) -> list[Array]:
        found, first = [np.zeros(mask.shape) for mask in self.masks], 0
        for matrix, mask in zip(found, self.masks, strict=True):
            matrix[mask], first = entries[first : first + mask.sum()], first + mask.sum()
        return found

    def parts(self, line: Array) -> list[Array]:
        """Of a line over the levels: effects by levels."""
        both = zip(self.levels.spans, self.masks, strict=True)
        return [line[span].reshape(len(mask), -1) for span, mask in both]

    def times(self, matrices: list[Array], lines: Array) -> Array:
        """Each level's effects, in each line, times its factor's matrix."""
        parts = [
            (one @ lines[..., span].reshape(*lines.shape[:-1], len(one), -1))
            for one, span in zip(matrices, self.levels.spans, strict=True)
        ]
        return np.concatenate([one.reshape(*lines.shape[:-1], -1) for one in parts], axis=-1)


class Roots:
    def __init__(self, layout: Layout, entries: Array) -> None:
        self.layout, self._asked = layout, layout.matrices(entries)
        self._factored = [np.linalg.svd(one) for one in self._asked]
        # Derivatives go through the inverse, so no direction is quite without variance.
        self.matrices = [
            left * np.maximum(sizes, np.sqrt(_FAINTEST / information)) @ right
            for left, sizes, right, information in self._each()
        ]
        self._inverses = [np.linalg.inv(one) for one in self.matrices]

    def _each(self) -> Iterator[tuple[Array, Array, Array, float]]:
        for own, information in zip(self._factored, self.layout.information, strict=True):
            yield *own, information

    def effects(self, lines: Array) -> Array:
        return self.layout.times(self.matrices, lines)

    def pull(self, lines: Array) -> Array:
        """Derivatives by the effects, as ones by ``u``."""
        return self.layout.times([one.T for one in self.matrices], lines)

    def nearest(self, effects: Array) -> Array:
        """The ``u`` that give about these effects, as far as the roots allow."""
        shrinking = [
            right.T * (sizes / (sizes**2 + 1e-4 / information)) @ left.T
            for left, sizes, right, information in self._each()
        ]
        return self.layout.times(shrinking, effects)

    def by_variances(self, pulled: list[Array]) -> list[Array]:
        """Twice the derivative by each covariance, from ``root'`` times that by each root."""
        return [
            inverse.T @ one @ inverse for inverse, one in zip(self._inverses, pulled, strict=True)
        ]

    def gradient(self, by_variances: list[Array]) -> Array:
        return self.layout.entries([a @ b for a, b in zip(by_variances, self._asked, strict=True)])

    def information(self, used: list[Array], by_variances: list[Array]) -> Array:
        """About the Hessian: Fisher's, as if levels were independent, and the roots' own bend.

        ``used`` is what the rows tell of each level's ``u``: effects by effects by levels.
        """
        blocks = []
        for inverse, own, slope, mask in zip(
            self._inverses, used, by_variances, self.layout.masks, strict=True
        ):
            half = np.tensordot(inverse.T, own, 1)
            whole = inverse.T @ half
            fisher = np.tensordot(whole, own, (2, 2)).transpose(0, 2, 1, 3)
            fisher += np.tensordot(half, half, (2, 2)).transpose(0, 3, 2, 1)
            values, vectors = np.linalg.eigh(slope + slope.T)
            bend = vectors * np.maximum(values / 2, 0) @ vectors.T
            both = fisher.reshape(mask.size, -1) + np.kron(bend, np.eye(len(mask)))
            blocks.append(both[np.ix_(mask.ravel(), mask.ravel())])
        return np.asarray(block_diag(*blocks))

    def covariances(self) -> list[Array]:
        """Over the noise's variance. What no rows could tell from nothing is nothing."""
        found = []
        for left, sizes, _, information in self._each():
            kept = left * np.where(sizes**2 * information > _NOTHING, sizes, 0)
            kept[np.sum(kept**2, axis=1) * information <= _NOTHING] = 0
            found.append(kept @ kept.T)
        return found
