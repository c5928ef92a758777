"""Copies of a row, and large weights, are no evidence for a weaker penalty."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

import slopewise as sw


def reviews(rows, seed=0):
    """With the chance that each is liked."""
    generator = np.random.default_rng(seed)
    words = ["".join(x) for x in np.random.default_rng(9).choice(list("abcdefghij"), (400, 5))]
    is_good = generator.random(rows) < 0.5
    texts = [" ".join([*generator.choice(words, 8), "great" if x else "awful"]) for x in is_good]
    chance = expit(2.0 * is_good - 1)
    return pd.DataFrame({"review": texts, "liked": generator.random(rows) < chance}), chance


def error(frame):
    new, chance = reviews(300, seed=1)
    return np.std(sw.fit(frame, "liked", folds=0).predict_proba(new)[:, 1] - chance)


@pytest.mark.parametrize("copied", [100, 400])
def test_copied_texts_are_not_learned_by_heart(copied):
    frame = reviews(400)[0]
    assert error(pd.concat([frame, frame[:copied]])) < error(frame) + 0.02


def test_texts_that_several_people_rated_are_read_as_words():
    frame, chance = reviews(300)
    generator = np.random.default_rng(2)
    assert (
        error(pd.concat([frame.assign(liked=generator.random(300) < chance) for _ in "abc"])) < 0.15
    )


def test_a_population_as_a_weight_leaves_a_curve_smooth():
    generator = np.random.default_rng(0)
    x = generator.uniform(-3, 3, 400)
    frame = pd.DataFrame({"x": x, "y": np.sin(x) + generator.normal(size=400), "people": 5000})
    plain = sw.fit(frame, "y", features=["x"], flexible=True, folds=0)
    weighted = sw.fit(frame, "y", weights="people", flexible=True, folds=0)
    counted = sw.fit(frame, "y", weights="people", weight_kind="counts", flexible=True, folds=0)
    assert_allclose(weighted.predict(frame), plain.predict(frame), atol=1e-6)
    assert_allclose(counted.predict(frame), plain.predict(frame), atol=1e-6)  # they are copies


def test_copied_rows_of_a_sparse_matrix_keep_its_strength():
    X = sparse.random(200, 600, density=0.03, format="csr", random_state=0)
    y = X[:, :300].sum(axis=1).A1 + np.random.default_rng(0).normal(size=200)
    once = sw.LinearRegression().fit(X, y)
    twice = sw.LinearRegression().fit(sparse.vstack([X, X]), np.tile(y, 2))
    assert once.alpha_ / 3 < twice.alpha_ < 3 * once.alpha_  # the random probes differ


def test_rows_alike_by_chance_all_count():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.integers(0, 12, (3000, 2)), columns=["a", "b"])
    frame["y"] = generator.random(3000) < expit(np.sin(frame.a) - 4)
    plain = sw.fit(frame, "y", flexible=True, folds=0)
    assert (
        plain.alpha_
        == sw.fit(
            frame.assign(w=1), "y", weights="w", weight_kind="counts", flexible=True, folds=0
        ).alpha_
    )


def test_large_weights_of_a_linear_model_are_precisions():
    generator = np.random.default_rng(0)
    x = generator.uniform(-3, 3, 400).round(1)
    frame = pd.DataFrame({"x": x, "y": np.sin(x) + generator.normal(size=400), "people": 5000})
    model = sw.fit(frame, "y", weights="people", flexible=True, folds=0)
    assert np.std(model.predict(frame) - np.sin(x)) < 0.2


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_columns_of_whole_groups_do_not_learn_each_group(memory, tmp_path):
    generator = np.random.default_rng(0)
    site = np.repeat(np.arange(80), 30)
    size, age, luck = generator.normal(size=(3, 80))[:, site]
    x = generator.normal(size=len(site))
    y = 2 * np.sin(2 * x) + size + luck + 0.3 * generator.normal(size=len(site))
    frame = pd.DataFrame({"site": site, "size": size, "age": age, "x": x, "y": y})
    frame.to_csv(path := tmp_path / "sites.csv", index=False)
    model = sw.fit(path, "y", groups="site", flexible=True, folds=0, memory=memory)
    new = pd.DataFrame(generator.normal(size=(500, 3)), columns=["size", "age", "x"])
    assert np.std(model.predict(new) - 2 * np.sin(2 * new.x) - new["size"]) < 0.35
