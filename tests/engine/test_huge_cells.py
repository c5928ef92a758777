"""A few huge cells change neither what ``converged`` means nor the verdict on separation.

The truth needs no huge numbers. A row that the others' fit classes rightly drops out. Any other
pins its score, which is a model with one column less.
"""

import numpy as np
import pytest
from engine_support import coefficients, objective_of, ridge, solved
from numpy.testing import assert_allclose
from scipy import sparse

import slopewise as sw
from slopewise.engine.objective.conditioning import condition
from slopewise.engine.solvers import choose, proximal_newton
from slopewise.families import Linear, Logistic, Softmax
from slopewise.inference.firth import Firth

SIZES = [1e6, 1e9, 1e15]
TRUTH = np.array([2, 0.8, -1, 0.5, 0])


def ordinary(family, rows=600):
    generator = np.random.default_rng(1)
    X = generator.normal(size=(rows, 5)) + 0.3 * generator.normal(size=(rows, 1))
    X *= generator.random(X.shape) < 0.7
    scores = X @ TRUTH + generator.logistic(size=rows)
    cuts = [0] if family.outputs == 1 else [-1, 1]
    return X, np.digitize(scores, cuts) if family.classifies else scores


# Rows, as their huge cells and whether they are of the top class; and the columns that they pin.
CASES = {
    "agrees": ([({0: 1}, True)], []),
    "agrees, negative": ([({0: -1}, False)], []),
    "disagrees": ([({0: 1}, False)], [0]),
    "several agree": ([({0: 1}, True), ({0: 0.01}, True), ({2: 1}, False)], []),
    "one row, two columns": ([({0: 1, 1: 0.1}, True)], []),
    "one of each": ([({0: 1}, True), ({1: 1}, False)], [1]),
    "both classes": ([({1: 1}, True), ({1: 1}, False)], [1]),
}
METHODS = [
    (Logistic(), "newton"),
    (Logistic(), "sampled-newton"),
    (Logistic(), "truncated-newton"),
    (Logistic(), "dual-ascent"),
    (Logistic(), "proximal-newton"),
    (Logistic(), "accelerated"),
    (Softmax(3), "newton"),
    (Softmax(3), "class-newton"),
    (Softmax(3), "proximal-newton"),
]


def with_rows(X, y, rows, size):
    extra = np.zeros((len(rows), X.shape[1]))
    for line, (cells, _) in zip(extra, rows, strict=True):
        line[list(cells)] = size * np.array(list(cells.values()))
    return np.vstack([extra, X]), np.r_[[top * y.max() for _, top in rows], y]


@pytest.mark.parametrize(("family", "method"), METHODS, ids=str)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("size", [1e6, 1e15])
def test_classifiers(family, method, case, size, monkeypatch):
    monkeypatch.setattr(choose, "sample_size", lambda _: 300)
    if method == "accelerated":
        monkeypatch.setattr(proximal_newton, "_LARGEST_HESSIAN", 0)
        method = "proximal-newton"
    (X, y), (rows, pinned) = ordinary(family), CASES[case]
    if pinned and family.outputs > 1:  # against one class each, rows would pin only some scores
        rows = [*rows, *(({pinned[0]: 1}, share) for share in (0, 0.5, 1))]
    alpha = 1e-3 * (method == "dual-ascent"), 1e-3 * (method == "proximal-newton")
    huge, labels = with_rows(X, y, rows, size)
    if method == "dual-ascent" or (len(case) + (size > 1e6)) % 2:
        huge = sparse.csr_array(huge)
    penalty = ridge(alpha[0], 5, alpha[1])
    objective = objective_of(family, huge, labels, penalty, compiled=method == "dual-ascent")
    found = solved(objective, method)
    assert found.solution.converged and found.separation is None

    rest = np.where(np.isin(range(5), pinned), 0, X)
    share = len(labels) / len(y)
    wanted = solved(objective_of(family, rest, y, ridge(alpha[0] * share, 5, alpha[1] * share)))
    coef = coefficients(found.objective, found.solution)
    error = coef - coefficients(wanted.objective, wanted.solution)
    assert abs(found.objective.without_shift(error)).max() < 2e-3


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("method", ["least-squares", "truncated-newton", "proximal-newton"])
@pytest.mark.parametrize("cells", [{0: 1}, {0: 1, 1: 1}], ids=len)
def test_least_squares(size, method, cells):
    X, y = ordinary(Linear())
    huge, targets = with_rows(X, y, [(cells, False)], size)
    lasso = 1e-9 * (method == "proximal-newton")
    found = solved(objective_of(Linear(), huge, targets, ridge(0, 5, lasso)), method)
    free = X[:, 1:] - X[:, :1] * (np.arange(1, 5) == 1) * (1 in cells)
    wanted = np.linalg.lstsq(np.c_[np.ones(len(y)), free], y)[0]
    coef = np.delete(coefficients(found.objective, found.solution)[0], 1)
    assert not found.redundant
    assert_allclose(coef, wanted, atol=2e-3)
    if (
        size < 1e15 or method == "least-squares"
    ):  # past that, the others may not be able to prove it
        assert found.solution.converged


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("case", ["agrees", "several agree", "one row, two columns"])
def test_firth(size, case):
    X, y = ordinary(Logistic(), 2000)
    fits = []
    for data in (with_rows(X, y, CASES[case][0], size), (X, y)):
        objective, _ = condition(objective_of(Logistic(), *data), np.zeros(6, dtype=bool))
        solution = Firth(objective).solve()
        assert solution.converged
        fits.append(coefficients(objective, solution))
    assert_allclose(*fits, atol=1e-6)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("case", CASES)
def test_true_separation_is_still_found(size, case):
    X, y = ordinary(Logistic())
    X[:, 4] = (y == 1) & (np.arange(len(y)) % 9 == 0)
    separation = solved(objective_of(Logistic(), *with_rows(X, y, CASES[case][0], size))).separation
    assert np.flatnonzero(separation.slots).tolist() == [5]


@pytest.mark.parametrize("size", [1e6, 1e8, 1e12])
def test_large_float32_rows_make_nothing_redundant_and_hide_nothing(size):
    X, y = ordinary(Linear(), 240)
    X = X.astype("f4")
    X[:3, :2] = size
    single, double = (sw.LinearRegression().fit(X.astype(kind), y) for kind in ("f4", "f8"))
    assert_allclose(single.coef_, double.coef_, rtol=1e-4)
    assert abs(single.coef_[0]) > 0.1
    copied = np.c_[X, X[:, 0] * np.float32(0.3)]
    assert [item.slot for item in solved(objective_of(Linear(), copied, y)).redundant] == [6]
