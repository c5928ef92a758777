"""Penalties with blocks, on every method, against closed forms and optimality conditions."""

from dataclasses import replace

import numpy as np
import pytest
from engine_support import coefficients, objective_of, ridge, solved, violation
from numpy.testing import assert_allclose
from scipy import sparse
from support import simulate

from slopewise.engine.blocks import ScatteredRows
from slopewise.engine.objective import batches
from slopewise.engine.penalty import PenaltyBlock
from slopewise.engine.solvers import choose, proximal_newton
from slopewise.engine.solvers.descent import GradientDescent, descend, stable_rate
from slopewise.families import Linear, Logistic, Softmax

FAMILIES = [Linear(), Logistic(), Softmax(3)]
every_family = pytest.mark.parametrize("family", FAMILIES, ids=repr)


def differences(slots, order, strength):
    lines = np.diff(np.eye(len(slots)), order, axis=0)
    return PenaltyBlock(slots, strength * lines.T @ lines)


def overlapping(columns, alpha=0.0, lasso=0.0):
    blocks = differences(range(2, 9), 2, 0.7), differences(np.array([columns, 3, 7]), 1, 0.2)
    return replace(ridge(alpha, columns, lasso), blocks=blocks)


def hats(x, knots):
    """Piecewise-linear columns that sum to 1, for ``x`` in [0, 1)."""
    left, share = np.divmod(x * (knots - 1), 1)
    slots, values = np.c_[left, left + 1].astype(np.int32), np.c_[1 - share, share]
    return ScatteredRows.from_entries(slots, values, knots).matrix


def test_value_gradient_and_matrix_agree():
    penalty, coef = overlapping(12, 0.3, 0.1), np.random.default_rng(0).normal(size=(2, 13))
    matrix = penalty.matrix()
    assert_allclose(penalty.gradient(coef), coef @ matrix)
    assert_allclose(penalty.diagonal, matrix.diagonal())
    wanted = 0.5 * np.vdot(coef @ matrix, coef) + 0.1 * abs(coef[:, 1:]).sum()
    assert penalty.value(coef) == pytest.approx(wanted)
    slots = np.array([0, 3, 4, 12])
    assert_allclose(penalty.take(slots).matrix(), matrix[np.ix_(slots, slots)])
    with pytest.raises(ValueError, match="semi-definite"):
        PenaltyBlock(range(1, 3), np.array([[1.0, 2], [2, 1]])).root  # noqa: B018


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_least_squares_has_the_closed_form(storage):
    X, y = simulate("linear", 200, 12)
    penalty, design = overlapping(12, 0.01), np.c_[np.ones(200), X]
    wanted = np.linalg.solve(design.T @ design / 200 + penalty.matrix(), design.T @ y / 200)
    found = solved(objective_of(Linear(), storage(X), y, penalty))
    assert_allclose(coefficients(found.objective, found.solution)[0], wanted, rtol=1e-11)


@every_family
@pytest.mark.parametrize("method", ["newton", "sampled-newton", "class-newton", "truncated-newton"])
@pytest.mark.parametrize("alpha", [0, 0.01])
def test_smooth_methods(family, method, alpha, monkeypatch):
    if family.is_quadratic and method != "truncated-newton":
        method = "least-squares"
    monkeypatch.setattr(choose, "sample_size", lambda _: 1000)
    X, y = simulate(family.name, 4000, 12)
    found = solved(objective_of(family, X, y, overlapping(12, alpha)), method)
    assert found.solution.converged and found.solution.method == method
    assert violation(found, X, y) < 1e-4 and found.separation is None


@every_family
@pytest.mark.parametrize("largest_hessian", [0, 4096])
@pytest.mark.parametrize("columns", [12, 400])
def test_lasso_with_blocks(family, largest_hessian, columns, monkeypatch):
    monkeypatch.setattr(proximal_newton, "_LARGEST_HESSIAN", largest_hessian)
    X, y = simulate(family.name, 300, columns)
    penalty = overlapping(columns, lasso=0.06)
    penalty.lasso[4] = 0
    found = solved(objective_of(family, X, y, penalty))
    assert found.solution.converged and violation(found, X, y) < 5e-5


@every_family
@pytest.mark.parametrize("explicit", [0, 10**9])
def test_descent_at_the_advised_rate(family, explicit, monkeypatch):
    monkeypatch.setattr(batches, "_EXPLICIT_CELLS", explicit)
    X, y = simulate(family.name, 200, 9)
    objective = objective_of(family, X, y, overlapping(9))
    settings = GradientDescent(stable_rate(objective, GradientDescent()), 600, momentum=0.9)
    ended = descend(objective, 0 * objective.start(), settings)
    assert ended.value == pytest.approx(solved(objective).solution.value, rel=1e-8)


def test_wide_sparse_data_with_blocks_is_not_left_to_the_dual(monkeypatch):
    monkeypatch.setattr(choose, "LARGEST_HESSIAN", 0)
    X, y = simulate("logistic", 100, 300, density=0.1)
    X = sparse.csr_array(X)
    found = solved(objective_of(Logistic(), X, y, overlapping(300, 0.01), compiled=True))
    assert found.solution.method == "truncated-newton" and violation(found, X, y) < 1e-4


@pytest.mark.parametrize("family", FAMILIES[:2], ids=repr)
@pytest.mark.parametrize("strength", [1e7, 1e13])
def test_a_stiff_curve_is_the_straight_line(family, strength):
    generator = np.random.default_rng(0)
    x = generator.random(500)
    y = (x * x + 0.3 * generator.normal(size=500) > 0.4).astype(int)
    penalty = replace(ridge(0, 20), blocks=(differences(range(1, 21), 2, strength),))
    curve = solved(objective_of(family, hats(x, 20), y, penalty))
    line = solved(objective_of(family, x[:, None], y))
    assert curve.solution.converged
    assert [item.slot for item in curve.redundant] == [20]  # the hats sum to the intercept
    assert curve.solution.value == pytest.approx(line.solution.value, rel=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_only_what_the_penalty_leaves_free_can_separate(classes):
    family = Logistic() if classes == 2 else Softmax(3)
    x = np.random.default_rng(0).random(200)
    by_a_line, by_a_bump = (x * classes).astype(int), (abs(2 * x - 1) * classes).astype(int)

    def separation(y, order):
        penalty = replace(ridge(0, 11), blocks=(differences(range(1, 12), order, 1e-6),))
        return solved(objective_of(family, hats(x, 11), y, penalty)).separation

    assert separation(by_a_line, 2) is not None
    assert separation(by_a_line, 1) is None
    assert separation(by_a_bump, 2) is None
