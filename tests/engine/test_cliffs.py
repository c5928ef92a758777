"""Work and memory fit the size of a problem. Nothing here is timed."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from support import notes, shared, table_of

import slopewise as sw
from slopewise.engine.objective import Objective, separation
from slopewise.engine.solvers import large_newton
from slopewise.engine.strengths import Learner
from slopewise.fitting import choosing, training
from slopewise.inference.covariance import covariance
from slopewise.model.scoring import batch, tables
from slopewise.terms.designs.table_design import TableDesign

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


def clouds(classes, rows, columns, apart):
    generator = np.random.default_rng(0)
    y = np.arange(rows) % classes
    centres = apart * generator.standard_normal((classes, columns))
    return centres[y] + generator.standard_normal((rows, columns)), y


def calls(monkeypatch, owner, name):
    """A list that gets the arguments of each call."""
    seen, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *x, **y: seen.append(x) or original(*x, **y))
    return seen


def test_one_hessian_serves_a_large_fit_its_diagnosis_and_its_errors(monkeypatch):
    X, y = clouds(12, 3000, 18, 0.5)
    hessians = calls(monkeypatch, Objective, "_hessian")
    searches = calls(monkeypatch, separation, "_null_space")
    model = sw.LogisticRegression(alpha=0).fit(X, y)
    assert (len(hessians), len(searches)) == (1, 0)
    design, chances = np.c_[np.ones(len(X)), X], model.predict_proba(X)
    assert np.abs((chances - np.eye(12)[y]).T @ design).max() < 1e-8
    lines = (chances[:, 1:, None] * design[:, None]).reshape(len(X), -1)
    own = np.kron(np.eye(11), np.ones((19, 19))) * (lines.T @ np.tile(design, 11))
    wanted = np.sqrt(np.linalg.inv(own - lines.T @ lines).diagonal())
    found = model.training_.model.record.statistics.std_errors
    np.testing.assert_allclose(found.ravel(), wanted, rtol=1e-6)


def test_a_shortlist_finds_the_influential_rows(monkeypatch):
    X, y = clouds(8, 1500, 8, 0.5)
    found = []
    for free in (np.inf, 0):
        monkeypatch.setattr(covariance, "_FREE_WORK", free)
        statistics = sw.LogisticRegression().fit(X, y).training_.model.record.statistics
        found.append([one["row"] for one in statistics.influential])
    assert found[0] == found[1] and len(found[0]) == 5


def two_groups_of_classes():
    """No class is apart from all others, but two together are."""
    X, y = clouds(12, 3000, 18, 0.2)
    X[:, 0] = np.abs(X[:, 0]) * np.where(y < 2, 1, -1)
    return X, y


def test_cheap_steps_do_not_hide_a_separation():
    with pytest.raises(sw.SeparationError, match="No finite estimate"):
        sw.LogisticRegression(alpha=0).fit(*two_groups_of_classes())


def test_a_separation_that_is_costly_to_settle_is_shrunk(monkeypatch):
    monkeypatch.setattr(large_newton, "MANY_PARAMETERS", 0)
    monkeypatch.setattr(large_newton, "_COSTLY", 0)
    searches = calls(monkeypatch, separation, "_null_space")
    model = sw.LogisticRegression().fit(*two_groups_of_classes())
    assert model.result_.method == "shrinkage" and model.result_.gap < 1e-8 and not searches
    assert "too long to tell" in notes(model, "separation")


@pytest.mark.parametrize(("apart", "method"), [(0.8, "shrinkage"), (0.2, "newton")])
def test_nearly_determined_classes_are_shrunk_without_a_hessian(monkeypatch, apart, method):
    monkeypatch.setattr(large_newton, "_COSTLY", 0)
    monkeypatch.setattr(choosing, "CLEARLY", np.inf)  # as if the rows were ample
    X, y = clouds(21, 1500, 30, apart)
    hessians = calls(monkeypatch, Objective, "_hessian")
    assert sw.LogisticRegression().fit(X, y).result_.method == method
    assert bool(hessians) == (method == "newton")


def test_a_level_that_lacks_a_class_is_refused_at_once(monkeypatch):
    frame = pd.DataFrame({"g": pd.Categorical(np.arange(1500) % 51)})
    evaluations = calls(monkeypatch, Objective, "evaluate")
    with pytest.raises(sw.SeparationError, match="never occurs with g=1"):
        sw.LogisticRegression(alpha=0).fit(frame, np.arange(1500) % 100)
    assert not evaluations


def test_many_classes_never_hold_all_their_scores():
    X, y = clouds(300, 15_000, 1, 1.0)
    tracemalloc.start()
    model = sw.LogisticRegression(alpha=0.1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    scores = 8 * 300 * 15_000
    assert peak < 3 * scores  # the training figures' histograms, and a few blocks
    slopes = special.softmax(model.decision_function(X), axis=1) - np.eye(300)[y]
    assert np.abs(slopes.T @ X / len(y) + 0.1 * X.var() * model.coef_).max() < 1e-5


@pytest.mark.parametrize("options", [{"alpha": 0.01}, {"alpha": 0}])
def test_folds_find_the_same_minimum_from_the_full_answer(monkeypatch, options):
    X, y = clouds(2, 2500, 210, 0.05)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)

    def loss():
        return sw.fit(frame, "y", folds=2, **options).training_.held_out.loss

    led = loss()
    monkeypatch.setattr(training, "warm_start_of", lambda *_: None)
    assert led == pytest.approx(loss(), rel=1e-4)


@pytest.mark.parametrize(("rows", "learnings"), [(600, 1), (300, 6)])
def test_folds_keep_a_strength_only_if_it_has_many_rows(monkeypatch, rows, learnings):
    X, y = clouds(2, rows, 650, 0.05)
    learned = calls(monkeypatch, Learner, "learn")
    sw.fit(pd.DataFrame(X).add_prefix("x").assign(y=y), "y")
    assert len(learned) == learnings


def test_sparse_columns_are_scaled_only_if_asked():
    X, y = clouds(2, 300, 5, 0.5)
    X = X * (X > 0.5) * [0.1, 1, 2, 3, 10]
    for given, same in (("auto", "none"), ("standard", "auto")):
        found = sw.LogisticRegression(0.1, scale=given).fit(sparse.csr_array(X), y)
        wanted = sw.LogisticRegression(0.1, scale=same).fit(X, y)
        np.testing.assert_allclose(found.coef_, wanted.coef_, rtol=1e-6)


def test_a_flexible_model_encodes_new_rows_in_runs(monkeypatch):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"x": generator.random(40_000), "g": generator.choice([*"abc"], 40_000)})
    frame["y"] = np.sin(6 * frame.x) + (frame.g == "a") + generator.standard_normal(40_000)
    model = sw.fit(frame[:500], "y", flexible=True, folds=0)
    encodings = calls(monkeypatch, TableDesign, "encode")
    predicted, figures = model.predict(frame), model.evaluate(frame)
    assert max(len(numbers) for *_, numbers in encodings) == batch.RUN_ROWS
    monkeypatch.setattr(tables, "RUN_ROWS", len(frame))
    np.testing.assert_allclose(predicted, model.predict(frame))
    assert figures["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - frame.y) ** 2)))


def test_sparse_rows_with_many_pairs_have_the_statistics_of_dense_ones():
    generator = np.random.default_rng(0)
    X = generator.random((6000, 200)) * (generator.random((6000, 200)) < 0.2)
    X[:, 0] += 50  # which is kept dense
    y = X[:, 1:9].sum(axis=1) + generator.logistic(size=6000) > 1
    fits = [
        sw.LogisticRegression(alpha=0, errors="hc3").fit(x, y) for x in (X, sparse.csr_array(X))
    ]
    np.testing.assert_allclose(fits[1].cov_, fits[0].cov_, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("model", ["logistic", "linear"])
def test_a_weak_ridge_on_nested_levels_takes_few_passes(model, fit_intercept):
    generator = np.random.default_rng(0)
    plane, x = generator.integers(2500, size=20_000), generator.standard_normal(20_000)
    y = 1.0 * (x + np.sin(plane) + generator.logistic(size=20_000) > 0)
    frame = pd.DataFrame({"x": x, "plane": plane, "airline": plane % 15, "y": y})
    frame = frame.astype({"plane": "category", "airline": "category"})
    found = sw.fit(frame, "y", model=model, alpha=1e-6, fit_intercept=fit_intercept, folds=0)
    assert found.result_.passes < 35
    means = found.predict_proba(frame)[:, 1] if model == "logistic" else found.predict(frame)
    pulls = np.bincount(plane, y - np.asarray(means)) / len(y)
    effects = table_of(found)
    for level in range(100, 110):
        assert pulls[level] == pytest.approx(1e-6 * effects[f"plane={level}"]["estimate"], abs=2e-7)


def test_classes_that_run_off_do_not_stall_the_others(monkeypatch):
    adult = pd.read_parquet(shared("accuracy/adult.parquet"))[:3000]
    formula = "occupation ~ workclass + education + age"
    damped = sw.fit(adult, formula, folds=0)
    monkeypatch.setattr(large_newton, "_FIRST_DAMPING", 0)
    plain = sw.fit(adult, formula, folds=0)
    assert notes(damped, "separation") == notes(plain, "separation") != ""
    np.testing.assert_allclose(damped.coef_, plain.coef_, atol=1e-6)
    assert damped.result_.passes < plain.result_.passes


def test_a_large_separated_fit_spares_its_refits_and_folds_the_diagnosis(monkeypatch):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"town": generator.choice(list("abcdefghijklmnopqrstuvwxyz"), 6000)})
    frame["x"] = generator.normal(size=6000)
    frame["y"] = (generator.integers(9, size=6000) + (frame.x > 1)) % 9
    frame = frame[(frame.town != "c") | (frame.y != 4)]
    options = {"model": "softmax", "folds": 2}
    found = sw.fit(frame, "y ~ town + x", **options).summary().to_dict()
    less = sw.fit(frame, "y ~ x", **options).summary().to_dict()["statistics"]
    (test,) = [one for one in found["statistics"]["joint"] if one["name"] == "town"]
    ratio = 2 * (found["statistics"]["log_likelihood"] - less["log_likelihood"])
    assert test["statistic"] == pytest.approx(ratio, abs=1e-4)
    monkeypatch.setattr(training, "warm_start_of", lambda *_: None)
    alone = sw.fit(frame, "y ~ town + x", **options).summary().to_dict()
    assert found["held_out"]["log_loss"] == pytest.approx(alone["held_out"]["log_loss"], rel=1e-4)
