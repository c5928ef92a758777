"""A family and terms from outside the package do all that its own do."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from exports import answers, assert_same_answers
from extensions import Hinge, Steps
from numpy.testing import assert_allclose
from support import column

import slopewise as sw

EDGES = (-1.0, 0.0, 1.0)
NOISE = [f"x{at}" for at in range(20)]


@pytest.fixture(scope="module", params=[300, 120_000])
def frame(request):
    generator, rows = np.random.default_rng(0), request.param
    frame = pd.DataFrame(generator.standard_normal((rows, 20)), columns=NOISE)
    frame["town"] = generator.choice(["Bern", "Oslo"], rows)
    frame["y"] = generator.poisson(np.exp(0.5 * abs(frame.x0) + 0.3 * (frame.town == "Oslo")))
    return frame


def plain_columns(frame):
    return np.column_stack([np.ones(len(frame)), frame[NOISE], frame.town == "Oslo"])


@pytest.fixture(scope="module")
def model(frame):
    return sw.fit(frame, "y", model="visits", terms=[Hinge("x0")], folds=0, alpha=0)


def test_the_fit_matches_statsmodels(model, frame):
    X = np.column_stack([plain_columns(frame), np.maximum(frame.x0 - frame.x0.mean(), 0)])
    wanted = sm.GLM(frame.y, X, sm.families.Poisson()).fit(method="newton", tol=1e-12)
    summary = model.summary().to_dict()
    assert_allclose(column(summary, "estimate"), wanted.params, rtol=1e-6, atol=1e-8)
    assert_allclose(column(summary, "std_error"), wanted.bse, rtol=1e-6)
    assert_allclose(model.predict(frame), wanted.fittedvalues, rtol=1e-6)


def test_it_is_saved_loaded_and_exported(model, frame, engine, tmp_path):
    model.save(tmp_path / "m.json")
    loaded = sw.load(tmp_path / "m.json")
    assert_same_answers(answers(loaded, frame[:50]), answers(model, frame[:50]), 0)
    engine.check(loaded, frame[:50])


def test_a_penalty_block_takes_the_place_of_the_ridge(frame):
    steps, alpha = Steps("x0", EDGES), 0.1
    model = sw.fit(frame, "y", model="visits", terms=[steps], alpha=alpha, scale="none", folds=0)
    X = np.column_stack([plain_columns(frame), *(frame.x0 > edge for edge in EDGES)])
    coef = np.r_[model.intercept_, model.coef_]
    pull = np.r_[0, coef[1:-3], steps.penalties[0] @ coef[-3:]]
    gradient = sm.GLM(frame.y, X, sm.families.Poisson()).score(coef) / len(frame)
    assert_allclose(gradient, alpha * pull, atol=1e-7 if len(frame) < 1000 else 5e-5)


def test_a_target_that_the_family_rules_out_is_refused():
    with pytest.raises(sw.InputError, match="zero or more"):
        sw.fit({"x": [1, 2, 3, 4], "y": [1, -2, 3, 0]}, "y", model="visits")


def test_a_file_with_an_unregistered_kind_says_what_to_do(model, tmp_path):
    model.save(path := tmp_path / "m.json")
    path.write_text(path.read_text().replace('"hinge"', '"elbow"'))
    with pytest.raises(sw.ModelFileError, match=r"elbow.*Import the code"):
        sw.load(path)
