"""Rows on a grid give the sums of their explicit matrix."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import slopewise as sw
from slopewise.engine.blocks import concatenate
from slopewise.engine.components import Component, Coordinates
from slopewise.engine.hessian.panels import Panels
from slopewise.terms.columns import Numbers
from slopewise.terms.values import Coded

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
ROWS = 1300  # more than a kernel's tile


@cache
def encoded():
    """With every kind of pair, rows beyond the knots, and levels that are on no axis."""
    random = np.random.default_rng(0)
    x, u, y = random.normal(size=(3, 400))
    g, h = random.integers(30, size=400), random.integers(3, size=400)
    table = pd.DataFrame({"g": g.astype(str), "x": x, "u": u, "h": h.astype(str), "y": y})
    options = {"pairs": "x:u,g:x,u:h,g:h", "categorical": "g,h", "folds": 0}
    design = sw.fit(table, "y", flexible=True, **options).training_.model.design
    x, u = 2 * random.normal(size=(2, ROWS))
    knots = next(term.axis.knots for term in design.terms if term.name == "x")
    x[: len(knots)] = knots
    columns = {"x": Numbers(x), "u": Numbers(u), "g": Coded(random.integers(31, size=ROWS), [])}
    columns["h"] = Coded(random.integers(4, size=ROWS), [])
    grid, listed = (design.encode(columns, range(ROWS), on_grid) for on_grid in (True, False))
    assert grid.scattered.grid is not None and grid.entries == ROWS * design.row_entries
    return design, grid, listed.explicit()


def test_products():
    _, block, X = encoded()
    random = np.random.default_rng(1)
    coef, lines = random.normal(size=(2, len(X))), random.normal(size=(2, ROWS))
    assert_allclose(block.explicit(), X, atol=1e-15)
    assert_allclose(block.times(coef), coef @ X, atol=1e-12)
    assert_allclose(block.transpose_times(lines), lines @ X.T, atol=1e-11)
    assert_allclose(block.gram_diagonal(lines), lines @ X.T**2, atol=1e-11)
    few = sparse.random_array((len(X) - 1, 5), density=0.01, rng=random).tocsr()
    assert_allclose(block.scattered.combinations(few), X[1:].T @ few, atol=1e-12)


def test_rows_are_taken_and_joined():
    _, block, _ = encoded()
    joined = concatenate([block.take(np.array([7, 2])), block.take(slice(100, 200))])
    assert joined.scattered.grid is not None
    assert_array_equal(joined.explicit(), block.explicit()[:, np.r_[7, 2, 100:200]])


@pytest.mark.parametrize("by_histograms", [False, True])
@pytest.mark.parametrize("share", [0.2, 1])
def test_gram_matrices(by_histograms, share, monkeypatch):
    monkeypatch.setattr(Panels, "_suits_histograms", lambda *_: by_histograms)
    (design, block, X), random = encoded(), np.random.default_rng(2)
    components = [Component(name="", kind="", slots=np.zeros(1, int), shapes=np.ones(1))]
    for at, (term, _, own) in enumerate(reversed(design.placed[1:])):
        slots = np.arange(own.start, own.stop)[at % 2 :]
        shapes = random.normal(size=len(slots) if term.has_levels else (len(slots), 2 * at + 1))
        components.append(Component(name=term.name, kind="", slots=slots, shapes=shapes))
    coordinates = Coordinates(components, len(X))
    curvatures = random.random((3, ROWS)) * (random.random((3, ROWS)) < share)
    values = coordinates.pull(X.T)
    wanted = [values.T * line @ values for line in curvatures]
    assert_allclose(Panels(coordinates, 1).grams(block, curvatures), wanted, atol=1e-9)
