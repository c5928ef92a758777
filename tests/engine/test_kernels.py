"""Each compiled kernel against its NumPy twin, and the twins against their definitions."""

import os

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from slopewise.engine.blocks import Block, DenseRows, ScatteredRows, measure
from slopewise.engine.kernels import coordinates, elementary
from slopewise.engine.solvers.steps.lasso_step import plain_sweep
from slopewise.families import Linear, Logistic, Softmax

FAMILIES = [Linear(1), Linear(2), Logistic(), Softmax(3), Softmax(6)]


def target_for(family, generator, rows):
    if isinstance(family, Linear):
        return generator.standard_normal((rows, family.outputs))
    return generator.integers(max(family.outputs, 2), size=rows).astype(np.int32)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_derivatives(family):
    generator = np.random.default_rng(0)
    scores, direction = generator.standard_normal((2, family.outputs, 9))
    target = family.expand(target_for(family, generator, 9))
    (up, up_slopes), (down, down_slopes) = (
        family.loss_and_slopes(scores + h * direction, target) for h in (1e-6, -1e-6)
    )
    assert_allclose(
        (up - down) / 2e-6,
        (family.loss_and_slopes(scores, target)[1] * direction).sum(axis=0),
        atol=1e-8,
    )
    assert_allclose(
        (up_slopes - down_slopes) / 2e-6,
        family.curvature_times(scores, target, direction),
        atol=1e-8,
    )
    assert all(np.isfinite(part).all() for part in family.loss_and_slopes(scores * 1e5, target))


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
@pytest.mark.parametrize("seed", range(24))
def test_twins_agree(family, seed):
    generator = np.random.default_rng(seed)
    rows, columns = (
        int(generator.choice([1, 3, 31, 257, 700])),
        int(generator.choice([0, 1, 7, 8, 17, 70])),
    )
    values = generator.standard_normal((rows, columns + 2)) + 1e4
    values = np.asarray(values, ["f8", "f4"][seed % 2], "CF"[seed // 2 % 2])[:, 1:-1]
    matrix = sparse.random_array((rows, 6), density=0.4, format="csr", rng=generator)
    scattered = [
        None,
        ScatteredRows(matrix.indptr, matrix.indices, matrix.data, 6),
        ScatteredRows.from_codes(
            (generator.integers(3, size=(rows, 2)) + np.array([0, 3])).astype("i4"), 6
        ),
    ][seed % 3]
    weights = generator.integers(0, 3, rows) + (np.arange(rows) == rows // 2) * 0.5
    raw = Block(
        DenseRows(values),
        scattered,
        range(rows),
        weights,
        target_for(family, generator, rows),
        generator.random((rows, family.outputs)),
    )
    plain = raw.centred(np.full(columns, 1e4))
    coef, extra, design = (
        generator.standard_normal((family.outputs, plain.slots)),
        generator.random((2, rows)),
        plain.explicit(),
    )
    row_losses, slopes = family.loss_and_slopes(
        coef @ design + raw.offset.T, family.expand(raw.target)
    )
    extended = np.vstack([design, extra])
    for block in (plain, plain.compiled()):
        sums = block.loss_sums(family, coef)
        assert sums.loss == pytest.approx(row_losses @ weights, rel=1e-12)
        assert sums.hits == pytest.approx(plain.loss_sums(family, coef).hits)
        assert_allclose(sums.gradient, (slopes * weights) @ design.T, atol=1e-9)
        assert_allclose(block.gram(weights, extra), (extended * weights) @ extended.T, atol=1e-9)
        assert_allclose(block.gram_diagonal(extra), extra @ (design**2).T, atol=1e-9)
    for block in (raw, raw.compiled()):
        moments, mean = measure(block, family), design @ weights / weights.sum()
        assert_allclose(
            moments.deviation,
            np.sqrt((design.T - mean).T ** 2 @ weights / weights.sum()),
            atol=1e-7,
        )
        assert (moments.low == values[weights > 0].min(axis=0)).all()
        assert (moments.high == values[weights > 0].max(axis=0)).all()


@pytest.mark.parametrize("name", ["exp", "log", "log1p"])
def test_vector_exp_and_log(name):
    sizes = 10 ** np.random.default_rng(0).uniform(-1, 1, 600) ** 5 * np.array([[1e-9], [1], [70]])
    edges = [0, 1, 5e-324, 1e-310, 1e308, np.inf, np.nan]
    points = np.r_[sizes.ravel(), edges, -sizes.ravel(), np.negative(edges)]
    compiled = numba.njit(getattr(elementary, name))
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(points)
    assert_allclose([compiled(x) for x in points], wanted, rtol=1e-15, atol=1e-307)


def test_coordinate_sweeps_reach_the_same_point():
    generator = np.random.default_rng(0)
    root, slope = generator.standard_normal((40, 9)), 9 * generator.standard_normal(9)
    ends = []
    for sweep in (plain_sweep, coordinates.sweep):
        params, gradient = np.zeros(9), slope.copy()
        for _ in range(60):
            sweep(root.T @ root, np.full(9, 5.0), params, gradient, np.arange(9))
        ends.append(params)
    assert 0 < np.count_nonzero(ends[0]) < 9
    assert_allclose(ends[1], ends[0], rtol=1e-10)


def test_compiling_is_announced_once_and_only_for_what_is_needed(python, tmp_path):
    code = """
import logging, sys, numpy as np, slopewise as sw
logging.basicConfig(stream=sys.stdout)
X = np.random.default_rng(0).random((120_000, 20))
sw.LinearRegression().fit(X, X[:, 0] ** 2)
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert python(code, env).count("compiling") == 1
    assert {path.name.split(".")[0] for path in tmp_path.rglob("*.nbc")} == {
        "dense",
        "gram",
        "tiles",
        "moments",
    }
    assert python(code, env) == ""


def test_other_libraries_compile_as_before(caplog):
    import numba

    from slopewise.engine.kernels import compiler  # noqa: F401

    def twice(x):
        return 2 * x

    twice.__module__ = None  # as in code that a library generates
    assert numba.njit(twice)(2) == 4
    assert not caplog.records


@pytest.mark.parametrize("lines", [1, 4, 60])
def test_many_gram_matrices_of_rows_with_levels(lines):
    generator, rows = np.random.default_rng(0), 200
    levels = ScatteredRows.from_codes(generator.integers(12, size=(rows, 1)), 12)
    block = Block(DenseRows(generator.normal(size=(rows, 2))), levels, range(rows), np.ones(rows))
    weights, design = generator.random((lines, rows)), block.explicit()
    assert_allclose(block.grams(weights), (weights[:, None] * design) @ design.T, atol=1e-11)


def test_without_the_compiler_numpy_serves(python):
    code = """
import sys, numpy as np, slopewise as sw
from scipy import sparse
from slopewise.engine.sources.source import Shape

Shape.COMPILED_FROM = 1
X = np.random.default_rng(0).normal(size=(600, 400))
y = X[:, 0] > X[::-1, 1]
for given, options in [(X[:, :5], {}), (X, {"alpha": 1e-3, "l1_ratio": 1}), (X, {})]:
    for form in (np.array, sparse.csr_array):
        assert sw.LogisticRegression(**options).fit(form(given), y).result_.converged
print("numba" in sys.modules)
"""
    assert python(code, os.environ | {"NUMBA_DISABLE_JIT": "1"}) == "False"
