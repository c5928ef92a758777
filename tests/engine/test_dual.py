"""Dual ascent on two halves at once, with classes, on tall data, and in a search for strengths."""

import numpy as np
import pytest
from scipy import sparse
from support import ROOT, simulate

import slopewise as sw
from slopewise.engine.blocks import ScatteredRows
from slopewise.engine.objective import dual
from slopewise.engine.solvers import choose
from slopewise.engine.sources import source
from slopewise.engine.strengths import dual_ridge


def sweep_by_halves(monkeypatch):
    monkeypatch.setattr(source.Shape, "COMPILED_FROM", 0)
    monkeypatch.setattr(choose, "LARGEST_HESSIAN", 0)
    monkeypatch.setattr(dual, "_ROUND_WORK", 100)


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
@pytest.mark.parametrize(("rows", "columns"), [(120, 300), (1500, 150)])
@pytest.mark.parametrize("seed", range(4))
def test_halves_reach_newtons_optimum_on_any_threads(kind, rows, columns, seed, monkeypatch):
    generator = np.random.default_rng(seed)
    X, y = simulate(kind, rows, columns, seed, density=0.05)
    X[:9], X[10:15] = X[20:29], 0  # repeated rows with other targets, and empty rows
    X, y = sparse.csr_array(X[np.argsort(y)]), np.sort(y)
    weights = generator.integers(0, 4, rows) if seed % 2 else None
    factors = generator.uniform(0.5, 2, columns) if seed == 2 else None
    model = sw.LogisticRegression(0.05, fit_intercept=seed < 3, penalty_factor=factors)
    wanted = model.fit(X, y, sample_weight=weights).result_.history[-1]
    sweep_by_halves(monkeypatch)
    result, coef = model.fit(X, y, sample_weight=weights).result_, model.coef_
    assert result.method == "dual-ascent"
    assert result.converged and result.history[-1] == pytest.approx(wanted, rel=1e-8)
    monkeypatch.setenv("SLOPEWISE_THREADS", "1")
    assert (model.fit(X, y, sample_weight=weights).coef_ == coef).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_search_by_sweeps_agrees_with_that_by_gradients(classes, monkeypatch):
    lines = (ROOT / "examples" / "SMSSpamCollection").read_text().splitlines()[700:1400]
    labels, texts = zip(*(line.split("\t") for line in lines), strict=True)
    if classes == 3:
        labels = ["asks" if "?" in text else x for x, text in zip(labels, texts, strict=True)]
    table = {"text": list(texts), "y": list(labels)}
    monkeypatch.setattr(dual_ridge, "_SOONER", 0)
    wanted = sw.fit(table, "y", folds=0)
    monkeypatch.undo()
    sweep_by_halves(monkeypatch)
    found = sw.fit(table, "y", folds=0)
    assert found.result_.converged and found.result_.passes < wanted.result_.passes
    assert 0.5 < found.alpha_ / wanted.alpha_ < 2
    edfs = [x.training_.model.record.shrinkage.edf for x in (found, wanted)]
    assert edfs[0] == pytest.approx(edfs[1], rel=0.2)


def test_runs_of_one_matrix_are_joined_without_a_copy():
    matrix = sparse.random_array((30, 9), density=0.4, format="csr", rng=0)
    whole = ScatteredRows(matrix.indptr, matrix.indices, matrix.data, 9)
    first, second = whole.take(slice(0, 11)), whole.take(slice(11, 30))
    joined, swapped = ScatteredRows.joined([first, second]), ScatteredRows.joined([second, first])
    assert np.shares_memory(joined.values, matrix.data)
    assert (joined.matrix != matrix).nnz == 0
    assert (swapped.matrix != matrix[np.r_[11:30, :11]]).nnz == 0
