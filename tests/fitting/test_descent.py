import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import B_X, B_Y, notes, shared, shared_cases, simulate

import slopewise as sw
from slopewise.engine.objective import batches

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
ESTIMATORS = {
    "linear": sw.LinearRegression,
    "logistic": sw.LogisticRegression,
    "softmax": sw.LogisticRegression,
}


@pytest.mark.parametrize("run", shared_cases("course/traces.json"))
def test_the_course_s_own_numbers(run):
    if "file" in run:
        rows = np.loadtxt(shared("course") / run["file"], delimiter=",")
        run = run | {"X": rows[:, :-1], "y": rows[:, -1]}
    names = ("learning_rate", "epochs", "batch_size", "decay_rate", "decay_steps")
    start = (run["start"]["coef"], run["start"]["intercept"]) if "start" in run else "zeros"
    solver = sw.GradientDescent(**{name: run[name] for name in names if name in run}, start=start)
    model = ESTIMATORS[run["model"]](run.get("alpha", "auto"), scale=run["scale"], solver=solver)
    history = model.fit(run["X"], run["y"]).result_.history

    def close(found, key):
        if key in run:
            assert_allclose(np.ravel(found()), np.ravel(run[key]), rtol=0, atol=run["tolerance"])

    assert len(history) == run["epochs"] + 1
    assert_allclose(
        [history[int(k)] for k in run["cost"]],
        list(run["cost"].values()),
        rtol=0,
        atol=run["tolerance"],
    )
    close(lambda: model.coef_, "final_coef")
    close(lambda: model.intercept_, "final_intercept")
    close(lambda: model.predict_proba(run["new_rows"]), "new_probabilities")
    close(lambda: model.result_.accuracy_history[-1], "accuracy")


def test_momentum_and_decay_follow_the_formula():
    X, y = simulate("linear", 10, 2)
    design, weights, velocity, updates = np.c_[np.ones(10), X], np.zeros(3), 0, 0
    for _ in range(7):
        for rows in (slice(0, 4), slice(4, 8), slice(8, 10)):
            gradient = 2 * (design[rows] @ weights - y[rows]) @ design[rows] / len(y[rows])
            velocity = 0.8 * velocity - 0.05 * 0.5 ** (updates // 5) * gradient
            weights, updates = weights + velocity, updates + 1
    solver = sw.GradientDescent(0.05, 7, 4, momentum=0.8, decay_rate=0.5, decay_steps=5)
    model = sw.LinearRegression(scale="none", solver=solver).fit(X, y)
    assert_allclose([model.intercept_, *model.coef_], weights, rtol=1e-12)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("batch_size", [None, 7, 2500])
@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_blocks_and_sparse_rows_descend_like_small_data(kind, batch_size, scale, monkeypatch):
    X, y = simulate(kind, 4000, 70, density=0.3)
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    model = ESTIMATORS[kind](0.01, scale=scale, solver=sw.GradientDescent(0.005, 3, batch_size))
    wanted = model.fit(X, y, weights).result_.history, model.intercept_
    monkeypatch.setattr(batches, "_EXPLICIT_CELLS", 0)
    for storage in (np.array, sparse.csr_array):
        assert_allclose(model.fit(storage(X), y, weights).result_.history, wanted[0], rtol=1e-10)
        assert_allclose(model.intercept_, wanted[1], rtol=1e-8)


@pytest.mark.parametrize("explicit", [0, 10**9])
def test_shuffling_is_seeded_and_mixes_sorted_rows(explicit, monkeypatch):
    monkeypatch.setattr(batches, "_EXPLICIT_CELLS", explicit)
    X, y = simulate("logistic", 30_000, 10)
    X, y = X[np.argsort(y)], np.sort(y)

    def run(seed):
        solver = sw.GradientDescent(0.05, 2, 64, shuffle=True, start="random", seed=seed)
        return sw.LogisticRegression(solver=solver).fit(X, y).result_

    assert run(1).history == run(1).history != run(2).history
    assert run(1).gap < 0.01


def test_a_short_run_says_how_far_it_is():
    best = -0.25 * np.log(0.25) - 0.75 * np.log(0.75)
    with pytest.warns(sw.ConvergenceWarning, match="above the minimum of 0.562335"):
        model = sw.LogisticRegression(solver=sw.GradientDescent(epochs=10)).fit(B_X, B_Y)
    assert not model.result_.converged
    assert model.result_.gap == pytest.approx(model.result_.history[-1] / best - 1)
    long = sw.LogisticRegression(solver=sw.GradientDescent(1.0, 500)).fit(B_X, B_Y)
    assert long.result_.converged and not notes(long, "convergence")


@pytest.mark.parametrize(("kind", "rate"), [("linear", 1.001), ("logistic", 300), ("softmax", 300)])
def test_slow_and_bounded_divergence_is_caught(kind, rate):
    X, y = simulate(kind, 50, 1)
    with pytest.raises(sw.DivergenceError, match="is stable"):
        ESTIMATORS[kind](solver=sw.GradientDescent(rate, 300)).fit(X, y)


def test_printing(capsys):
    sw.LogisticRegression(solver=sw.GradientDescent(epochs=5, print_every=2)).fit(B_X, B_Y)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines] == ["0", "2", "4", "5"]
    assert "cost 0.69314718" in lines[0] and "accuracy 0.7500" in lines[1]


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
def test_training_figures_are_those_of_the_model_and_of_the_rows_as_they_were(scale):
    X, y = simulate("linear", 30, 2)
    model = sw.LinearRegression(scale=scale, solver=sw.GradientDescent(epochs=9)).fit(X + 3, y)
    wanted, y[:] = model.evaluate(X + 3, y)["rmse"], 0
    assert model.summary().to_dict()["train"]["rmse"] == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(8))
def test_small_logistic_costs_hold_for_extreme_scores(seed, monkeypatch):
    X, y = simulate("logistic", 150, 3, seed, strength=[1, 1000][seed % 2])
    start = np.random.default_rng(seed).standard_normal((1, 3)) * 10.0 ** (seed // 2 * 2 - 3), [0]
    model = sw.LogisticRegression(1e-4, solver=sw.GradientDescent(0.5, 600, start=start))
    quick = model.fit(X, y).result_
    monkeypatch.setattr(batches, "_EXPLICIT_CELLS", 0)
    assert_allclose(quick.history, model.fit(X, y).result_.history, rtol=1e-11)
    assert_allclose(quick.accuracy_history, model.result_.accuracy_history, rtol=1e-12)


@pytest.mark.parametrize("epochs", [3, 100, 150, 200, 300])
def test_a_run_that_overshot_and_is_recovering_has_not_diverged(epochs):
    rows = ["1211", "2132", "3134", "4155", "1755", "1256", "1666", "1777"]
    X, y = [list(map(int, row)) for row in rows], [2, 2, 2, 1, 1, 1, 0, 0]
    model = sw.LogisticRegression(scale="none", solver=sw.GradientDescent(0.1, epochs, 2))
    with pytest.warns(sw.ConvergenceWarning):
        history = model.fit(X, y).result_.history
    assert history[-1] < history[1] > 5 * history[0]


def test_a_decaying_rate_may_come_back_from_far_away():
    X, y = simulate("linear", 50, 1)
    solver = sw.GradientDescent(2.0, 200, decay_rate=0.5, decay_steps=10)
    result = sw.LinearRegression(solver=solver).fit(X, y).result_
    assert max(result.history) > 1e6 and result.converged
