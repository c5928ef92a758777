"""A term's penalty, in either of its two forms: a matrix, or the shapes that it leaves possible."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slopewise.support.arrays import Array

LINE, LEVEL = "line", "level"
_NULL = 1e-10  # an eigenvalue, relative to the largest


class Shapes(NamedTuple):
    """The coefficients are ``matrix @ weights``, and the weights bear a plain ridge.

    Unlike a penalty matrix, this can rule shapes out. A term's several ``Shapes`` add up.
    """

    kind: str  # the learned strengths of one kind are pulled together
    matrix: Array
    is_graded: bool = False  # whether they are uncorrelated, and the largest comes first


TermPenalty = Array | Shapes


def as_matrices(penalties: Sequence[TermPenalty]) -> tuple[Array, ...]:
    """For a given strength. What ``Shapes`` rule out costs as much as their least likely shape."""
    shapes = [one.matrix for one in penalties if isinstance(one, Shapes)]
    matrices = [one for one in penalties if not isinstance(one, Shapes)]
    if shapes:
        variances, directions = np.linalg.eigh(np.hstack(shapes) @ np.hstack(shapes).T)
        least = variances[variances > _NULL * variances[-1]].min()
        matrices.append(directions / np.maximum(variances, least) @ directions.T)
    return tuple(matrices)


def as_shapes(penalties: Sequence[TermPenalty], kind: str) -> list[Shapes]:
    """For learned strengths, one for each penalty. What no matrix holds is shrunk like a line.

    Where matrices overlap, each shape goes to the one that bears on it most.
    """
    shapes = [one for one in penalties if isinstance(one, Shapes)]
    matrices = [x / np.abs(x).max() for x in penalties if not isinstance(x, Shapes) and x.any()]
    if not matrices:
        return shapes
    costs, directions = np.linalg.eigh(np.sum(matrices, axis=0))
    held = costs > _NULL * costs[-1]
    unit = directions[:, held] / np.sqrt(costs[held])
    mixture = np.tensordot(np.arange(len(matrices)), matrices, 1)
    unit = unit @ np.linalg.eigh(unit.T @ mixture @ unit)[1]
    owners = np.argmax([np.sum(unit * (matrix @ unit), axis=0) for matrix in matrices], axis=0)
    shapes += [Shapes(f"{kind} {at + 1}", unit[:, owners == at]) for at in np.unique(owners)]
    return shapes if held.all() else [*shapes, Shapes(LINE, directions[:, ~held])]
