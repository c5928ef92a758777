"""Absorbed levels that are linked only through their neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import slopewise as sw
from slopewise.engine.hessian import level_system
from slopewise.engine.hessian.sparse_factor import SparseFactor

PARTNERS = {
    "chain": lambda rows, _: (rows + 2) // 4,
    "band": lambda rows, generator: rows // 4 + generator.integers(4, size=len(rows)),
    "broken chain": lambda rows, _: (rows + 2) // 4 + rows // 3000,
    "core and tail": lambda rows, generator: np.where(
        rows < 4000, generator.integers(1001, size=len(rows)), (rows + 2) // 4
    ),
}


def indicators(codes):
    return sparse.csc_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


@pytest.mark.parametrize("shape", PARTNERS)
def test_steps_do_not_grow_with_the_chain_and_the_fit_is_least_squares(shape, monkeypatch):
    generator, rows, steps = np.random.default_rng(0), np.arange(12_000), []
    solve = level_system.conjugate_gradients

    def counted(*given):
        found = solve(*given)
        steps.append(found[1].steps)
        return found

    monkeypatch.setattr(level_system, "conjugate_gradients", counted)
    x, weights = generator.normal(size=len(rows)) + rows / 999, generator.uniform(1, 5, len(rows))
    table = {"a": rows // 4, "b": PARTNERS[shape](rows, generator), "x": x, "w": weights}
    y = x + generator.normal(size=len(rows))
    model = sw.fit(table | {"y": y}, "y", absorb="a,b", weights="w", folds=0)
    assert sum(steps) < 400  # where the diagonal alone takes thousands
    columns = sparse.hstack([indicators(table["a"]), indicators(table["b"]), x[:, None]])
    assert_allclose(columns.T @ (weights * (y - model.predict(table))), 0, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_whole_factor_solves_a_singular_system_with_empty_lines(seed):
    generator = np.random.default_rng(seed)
    design = sparse.hstack([indicators(generator.integers(size, size=70)) for size in (60, 40, 3)])
    matrix = (design.T @ design).tocsr()
    right = generator.normal(size=(2, matrix.shape[0])) @ matrix
    assert_allclose(SparseFactor(matrix, 100).solve(right) @ matrix, right, atol=1e-9)
