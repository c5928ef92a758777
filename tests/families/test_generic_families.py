"""Families that the engine has never heard of, on every method, against statsmodels."""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import statsmodels.api as sm
from engine_support import coefficients, objective_of, ridge, solved, violation
from numpy.testing import assert_allclose
from scipy import sparse

from slopewise.engine.blocks.device import DeviceRows
from slopewise.engine.solvers.descent import GradientDescent, descend, stable_rate
from slopewise.errors import DivergenceError
from slopewise.families import Family, Linear, Logistic, Softmax
from slopewise.families.links import LogLink
from slopewise.families.responses import Amount
from slopewise.support.numerics.scalars import exp, log
from slopewise.support.system.threads import serial_blas


class Poisson(Family):
    name, response, link = "poisson", Amount(), LogLink()

    def loss_and_slopes(self, scores, target, xp=np):
        slopes, logs = xp.exp(scores) - target, xp.log(xp.where(target > 0, target, 1.0))
        return xp.sum(slopes + target * (logs - scores), axis=-2), slopes

    def curvature(self, scores, target):
        return np.exp(scores)


class Gamma(Family):
    name, response, link = "gamma", Amount(), LogLink()

    def loss_and_slopes(self, scores, target, xp=np):
        ratio = target * xp.exp(-scores)
        return xp.sum(ratio - 1 - xp.log(target) + scores, axis=-2), 1 - ratio

    def curvature(self, scores, target):
        return target * np.exp(-scores)


@dataclass(frozen=True)
class FusedPoisson(Poisson):
    two: float = 2.0  # shows that fields reach the kernel

    @staticmethod
    def row_loss(score, target, constants):
        mean, logged = exp(score), log(target if target > 0 else 1.0)
        return mean - target + target * (logged - score), mean - target, mean * constants[0] / 2


THEIRS = {"poisson": sm.families.Poisson(), "gamma": sm.families.Gamma(sm.families.links.Log())}
every_family = pytest.mark.parametrize("family", [Poisson(), Gamma(), FusedPoisson()], ids=repr)


def drawn(name, rows, columns, density=1.0, level=1.0):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(rows, columns)) * (generator.random((rows, columns)) < density)
    offset = generator.normal(size=rows)
    mean = np.exp(level + offset + X @ generator.normal(size=columns) / (columns * density) ** 0.5)
    y = generator.poisson(mean) if name == "poisson" else generator.gamma(2, mean / 2)
    return X, y, offset


@cache
@serial_blas
def reference(name, rows):
    X, y, offset = drawn(name, rows, 17)
    model = sm.GLM(y, sm.add_constant(X), THEIRS[name], offset=offset)
    fit = model.fit(tol=1e-11, wls_method="lstsq")
    return (X, y, offset), fit.params, fit.deviance


@every_family
@pytest.mark.parametrize(("rows", "method"), [(500, "newton"), (120_000, "sampled-newton")])
@pytest.mark.parametrize("form", ["dense", "sparse", "tensor", "far offsets"])
def test_against_statsmodels(family, rows, method, form, request):
    (X, y, offset), params, deviance = reference(family.name, rows)
    moved = 900 * (form == "far offsets")
    if form == "tensor":
        tensor = request.getfixturevalue("torch").tensor(X)
        objective = objective_of(family, tensor, y, offset=offset, dense=DeviceRows)
    else:
        stored = sparse.csr_array(X) if form == "sparse" else X
        objective = objective_of(family, stored, y, offset=offset + moved)
    found = solved(objective, tolerance=1e-19)
    assert found.solution.converged and found.solution.method == method
    coef = coefficients(found.objective, found.solution)[0]
    assert_allclose([coef[0] + moved, *coef[1:]], params, atol=1e-6)
    assert 2 * rows * found.solution.value == pytest.approx(deviance, rel=1e-10)


@every_family
@pytest.mark.parametrize("rows", [500, 120_000])
@pytest.mark.parametrize(("lasso", "method"), [(0.1, None), (0, "truncated-newton")])
def test_penalties(family, rows, lasso, method):
    X, y, offset = reference(family.name, rows)[0]
    found = solved(objective_of(family, X, y, ridge(0.01, 17, lasso), offset), method)
    assert found.solution.converged and violation(found, X, y, offset) < 5e-4


@every_family
def test_wide_sparse_data(family):
    X, y, offset = drawn(family.name, 300, 5000, density=0.01, level=0)
    X = sparse.csr_array(X)
    found = solved(objective_of(family, X, y, ridge(0.05, 5000), offset, compiled=True))
    assert found.solution.method == ("dual-ascent" if family.row_loss else "truncated-newton")
    assert found.solution.converged and violation(found, X, y, offset) < 5e-4


@every_family
@pytest.mark.parametrize("level", [-4, 22])
@pytest.mark.parametrize("lasso", [0, 1e-6])
def test_steps_that_overflow_and_values_that_cancel(family, level, lasso):
    X, y, offset = drawn(family.name, 2000, 3, level=level)
    wanted = sm.GLM(y, sm.add_constant(X), THEIRS[family.name], offset=offset).fit().params
    objective = objective_of(family, X, y, ridge(0, 3, lasso), offset, compiled=True)
    for away in (0, -20, 20):
        found = solved(objective, start=objective.start() + np.array([away, 0, 0, 0]))
        assert found.solution.converged
        assert_allclose(coefficients(found.objective, found.solution)[0], wanted, atol=1e-3)


@every_family
def test_a_perfect_fit_converges(family):
    X = np.random.default_rng(0).normal(size=(50, 2))
    found = solved(objective_of(family, X, np.exp(3 + X @ [1, -2])))
    assert found.solution.converged
    assert_allclose(coefficients(found.objective, found.solution)[0], [3, 1, -2], rtol=1e-7)


@pytest.mark.parametrize("size", [1e6, 1e15])
def test_a_huge_cell_with_a_count_of_zero(size):
    X, y, _ = drawn("poisson", 500, 3)
    wanted = sm.GLM(y, sm.add_constant(X), THEIRS["poisson"]).fit().params
    huge = np.vstack([X, [-size * np.sign(wanted[1]), 0, 0]])
    found = solved(objective_of(Poisson(), huge, np.r_[y, 0]))
    assert_allclose(coefficients(found.objective, found.solution)[0], wanted, atol=1e-6)


@every_family
def test_descent_at_the_advised_rate_and_beyond(family):
    X, y, _ = drawn(family.name, 100, 2, level=0)
    objective = objective_of(family, X, y)
    rate, start = stable_rate(objective, GradientDescent()), np.zeros((1, 3))
    ended = descend(objective, start, GradientDescent(rate, 2500))
    assert ended.value == pytest.approx(solved(objective).solution.value, rel=1e-6)
    with pytest.raises(DivergenceError, match="is stable"):
        descend(objective, start, GradientDescent(1e4 * rate, 50))


def test_several_targets_are_fitted_side_by_side():
    X, y, _ = drawn("poisson", 300, 3)
    both = solved(objective_of(Poisson(2), X, np.c_[y, y[::-1]]))
    alone = [solved(objective_of(Poisson(), X, one)).solution.params[0] for one in (y, y[::-1])]
    assert_allclose(both.solution.params, alone, atol=1e-9)


@pytest.mark.parametrize("parent", [Linear, Logistic, Softmax])
def test_another_loss_inherits_no_shortcut(parent):
    class Doubled:
        def loss_and_slopes(self, scores, target, xp=np):
            return tuple(2 * part for part in super().loss_and_slopes(scores, target, xp))

        def curvature(self, scores, target):
            return 2 * super().curvature(scores, target)

    class Child(Doubled, parent):
        pass

    outputs = 3 if parent is Softmax else 1
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = np.arange(90) % max(outputs, 2)
    ours, theirs = (
        solved(objective_of(one(outputs), X, y, compiled=True)) for one in (Child, parent)
    )
    assert ours.solution.value == pytest.approx(2 * theirs.solution.value)


def test_the_cache_serves_each_family_its_own_code_and_may_be_damaged(python, tmp_path):
    code = """
import logging, sys, numpy as np
import slopewise.families
assert "numba" not in sys.modules
from slopewise.engine.kernels import adoption, compiler
from mine import row_loss
logging.basicConfig(stream=sys.stdout)
def call(x):
    return row_loss(x)
call.__module__ = compiler.__name__
"""
    (tmp_path / "run.py").write_text(
        code + "print(compiler.kernel(call, adoption.adopt(row_loss))(2.))"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(factor):
        helper = f"FACTOR = {factor}\ndef helper(x): return FACTOR * x\n"
        (tmp_path / "mine.py").write_text(helper + "def row_loss(x): return helper(x)")
        printed = python("import run", env)
        return float(printed.split()[-1]), "compiling" in printed

    assert [run(3), run(4), run(3)] == [(6, True), (8, True), (6, False)]
    for path in (tmp_path / "cache").rglob("*.nbc"):
        content = path.read_bytes()
        path.write_bytes(content[:500] + bytes(500) + content[1000:])
    assert run(3) == (6, True)
    for path in list((tmp_path / "cache").rglob("*.nbc")):  # neither readable nor writable
        path.unlink()
        path.mkdir()
    assert run(3) == (6, True)
