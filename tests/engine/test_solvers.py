"""Every method, loss, storage and penalty against the optimality conditions."""

import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import newton_gap, notes, optimality, simulate

import slopewise as sw
from slopewise.engine.solvers import choose, newton, proximal_newton
from slopewise.engine.sources import source

KINDS = ["linear", "logistic", "softmax"]


def estimator(kind, *arguments, **options):
    return (sw.LinearRegression if kind == "linear" else sw.LogisticRegression)(
        *arguments, **options
    )


def wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


STORAGES = [np.array, np.asfortranarray, sparse.csr_matrix, sparse.csc_array, wide_indices]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("has_hessian", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_optimality(kind, l1_ratio, compiled, has_hessian, seed, monkeypatch):
    if compiled:
        monkeypatch.setattr(source, "_LARGE_FROM", 0)
        monkeypatch.setattr(source.Shape, "COMPILED_FROM", 0)
    if not has_hessian:
        monkeypatch.setattr(choose, "LARGEST_HESSIAN", 0)
        monkeypatch.setattr(proximal_newton, "_LARGEST_HESSIAN", 0)
    generator = np.random.default_rng([seed, KINDS.index(kind), int(2 * l1_ratio)])
    rows, columns = [(200, 9), (40, 150), (300, 33)][generator.integers(3)]
    X, y = simulate(kind, rows, columns, seed, density=0.5)
    X *= 10 ** generator.uniform(-1, 1, columns)
    X[:, 1] = X[:, 0]
    weights, factors = generator.integers(0, 4, rows), generator.uniform(0.5, 2, columns)
    model = estimator(
        kind,
        10 ** generator.uniform(-2.5, -1),
        l1_ratio=l1_ratio,
        scale=str(generator.choice(["standard", "minmax", "none"])),
        fit_intercept=bool(generator.random() < 0.8),
        penalty_factor=factors,
    ).fit(STORAGES[seed](X), y, weights)
    assert model.result_.converged
    exact = has_hessian and not compiled and columns < 100
    assert optimality(model, X, y, weights, factors) < (1e-8 if exact else 5e-5)


@pytest.fixture(scope="module")
def tall():
    return simulate("logistic", 120_000, 20, strength=2)


def rare_column(X, y):
    X[:, 0] = 0
    X[np.r_[np.flatnonzero(y)[:9], np.flatnonzero(1 - y)[:2]], 0] = 1
    return X, y


def rare_direction(X, y):
    X, y = rare_column(X, y)
    X[:, 0] += X[:, 1]
    return X, y


SHAPES = {
    "plain": lambda X, y: (X, y),
    "sorted": lambda X, y: (X[np.argsort(y)], np.sort(y)),
    "rare class": lambda X, y: (X, y * (np.arange(len(y)) % 500 == 0)),
    "rare column": rare_column,
    "rare direction": rare_direction,
    "heavy tails": lambda X, y: (np.exp(1.5 * X), y),
    "duplicate": lambda X, y: (np.c_[X, X[:, 0] - X[:, 1]], y),
    "unscaled": lambda X, y: (X * np.logspace(-4, 6, 20) + np.logspace(0, 12, 20), y),
    "float32": lambda X, y: (X.astype("f4"), y),
    "column-major": lambda X, y: (np.asfortranarray(X), y),
    "a slice": lambda X, y: (X[:, :-1], y),
    "reversed": lambda X, y: (X[::-1, ::-1], y[::-1]),
    "integers": lambda X, y: ((X * 9).astype("i2"), y),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("alpha", [0.0, 1e-6])
def test_tall_data_reaches_the_gap_that_it_claims(tall, shape, alpha):
    X, y = SHAPES[shape](tall[0].copy(), tall[1])
    model = sw.LogisticRegression(alpha, scale="none", errors=None).fit(X, y)
    assert model.result_.converged
    assert newton_gap(model, X, y, alpha) <= max(10 * model.result_.gap, 1e-15) <= 1e-8


def test_one_separated_row_in_tall_data(tall):
    X, y = tall[0].copy(), tall[1]
    X[:, 3] = np.arange(len(y)) == 77_777
    assert "x4 separates" in notes(sw.LogisticRegression().fit(X, y), "separation")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_large_data_with_a_penalty(kind, l1_ratio):
    X, y = simulate(kind, 110_000, 20)
    # Each further digit of a lasso's gradient would cost a pass, for no digit of the loss.
    most = 1e-12 if kind == "linear" else 1e-5 if l1_ratio else 2e-6
    assert optimality(estimator(kind, 1e-3, l1_ratio=l1_ratio).fit(X, y), X, y) < most


def test_many_classes_need_no_full_hessian():
    X, y = simulate("softmax", 4000, 45, classes=120, strength=2)
    model = sw.LogisticRegression().fit(X, y)
    assert model.result_.converged and "5,520 parameters" in notes(model, "shrunk")
    assert optimality(model, X, y) < 5e-6
    model = sw.LogisticRegression(0.25 / 4000).fit(X, y)
    assert model.result_.method == "class-newton"
    assert optimality(model, X, y) < 2e-6


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_million_sparse_columns(l1_ratio):
    generator = np.random.default_rng(0)
    columns = (10**6 * generator.random((3000, 20)) ** 8).astype(int)
    X = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), np.arange(3001) * 20), (3000, 10**6)
    )
    y = generator.random(3000) < 1 / (1 + np.exp(X @ generator.standard_normal(10**6)))
    model = sw.LogisticRegression(1e-3, l1_ratio=l1_ratio, scale="none").fit(X, y)
    errors = model.predict_proba(X)[:, 1] - y
    # The intercept is a hundred times stiffer than the ridge, so the same gap leaves it a larger
    # gradient. That is no part of the gradients of the centred columns.
    gradient = X.T @ (errors - errors.mean()) / 3000 + 1e-3 * (1 - l1_ratio) * model.coef_[0]
    assert np.abs(gradient).max() <= 1e-3 * l1_ratio + 2e-6
    assert abs(errors.mean()) < 5e-6


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize(
    ("seed", "alpha", "method"),
    [(seed, 0.15 * 3 ** (seed % 5), "dual-ascent") for seed in range(16)]
    # With next to no ridge the sweeps stall, and conjugate gradients finish.
    + [(seed, 1e-5, "truncated-newton") for seed in (1, 2, 3, 15)],
)
def test_dual_ascent_reaches_the_optimum_that_newton_finds(kind, seed, alpha, method, monkeypatch):
    generator = np.random.default_rng(seed)
    X, y = simulate(kind, 120, 400, seed, density=0.05)
    X[:9], X[10:15] = X[20:29], 0  # repeated rows with other targets, and empty rows
    X[:, 0] += 100 * (seed % 3 == 1 and seed < 12)  # far from zero, so it is copied out as dense
    order = np.argsort(y) if seed % 3 else np.arange(len(y))
    X, y = sparse.csr_array(X[order].astype(["f8", "f4"][seed % 2])), y[order]
    per_row = {
        "sample_weight": generator.integers(0, 4, len(y)) if seed % 4 else None,
        "offset": generator.standard_normal(len(y)) if seed % 5 < 2 else None,
    }
    model = estimator(
        kind,
        alpha,
        scale=["standard", "none"][seed // 2 % 2],
        fit_intercept=seed < 12,
        penalty_factor=generator.uniform(0.5, 2, 400) if seed % 7 == 0 else None,
    )
    wanted = model.fit(X, y, **per_row).result_.history[-1]
    monkeypatch.setattr(source.Shape, "COMPILED_FROM", 0)
    monkeypatch.setattr(choose, "LARGEST_HESSIAN", 0)
    result = model.fit(X, y, **per_row).result_
    assert result.converged and result.history[-1] == pytest.approx(wanted, rel=1e-8)
    assert result.method == method


def test_more_terms_than_rows_are_shrunk():
    X, y = simulate("linear", 15, 30)
    model = sw.LinearRegression().fit(X, y)
    assert "more terms (31) than rows (15)" in notes(model, "shrunk")
    assert optimality(model, X, y) < 1e-12


def test_ill_conditioned_logistic_keeps_every_column():
    x = np.linspace(100, 101, 400)
    y = np.random.default_rng(0).random(400) < 0.5 + 0.4 * np.sin(9 * x)
    raw, tame = (sw.LogisticRegression().fit(np.c_[t, t**2, t**3], y) for t in (x, x - 100.5))
    assert not notes(raw, "redundant")
    assert raw.result_.history[-1] == pytest.approx(tame.result_.history[-1], rel=1e-8)


def test_stopping_short_is_reported(monkeypatch):
    monkeypatch.setattr(newton, "_STEPS", 1)
    with pytest.warns(sw.ConvergenceWarning, match="stopped short"):
        model = sw.LogisticRegression(0.01).fit(*simulate("logistic", 100, 3))
    assert not model.result_.converged and model.result_.gap > 1e-8


def test_results_do_not_depend_on_the_threads(python):
    code = """
import hashlib
import numpy as np, slopewise as sw
generator = np.random.default_rng(0)
X = generator.standard_normal((60_000, 40))
y = X[:, 0] + generator.standard_normal(len(X))
models = [sw.LinearRegression().fit(X, y), sw.LogisticRegression().fit(X, y > 0),
          sw.LogisticRegression(1e-3).fit(X, np.digitize(y, [-1, 1]))]
answers = b"".join(m.coef_.tobytes() + m.predict(X).tobytes() for m in models)
print(hashlib.sha256(answers).hexdigest())
"""
    names = ("SLOPEWISE_THREADS", "OPENBLAS_NUM_THREADS")
    assert len({python(code, os.environ | dict.fromkeys(names, threads)) for threads in "125"}) == 1


def test_fits_may_overlap(tall):
    with ThreadPoolExecutor(3) as pool:
        coefs = list(
            pool.map(lambda _: sw.LogisticRegression(1e-4).fit(*tall).coef_.tobytes(), range(3))
        )
    assert len(set(coefs)) == 1


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F")])
def test_mapped_read_only_arrays_are_not_copied(kind, dtype, order, tmp_path):
    X, y = simulate(kind, 300_000, 60)
    np.save(tmp_path / "X.npy", np.asarray(X, dtype, order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    wanted = estimator(kind).fit(np.array(mapped), y).coef_
    tracemalloc.start()
    model = estimator(kind).fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.3 * mapped.nbytes
    assert_allclose(model.coef_, wanted, atol=1e-12)
