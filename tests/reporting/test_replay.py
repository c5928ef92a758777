"""The replay of a descent: its frames, and its controls in a real browser."""

import numpy as np
import pytest
from browser import browser
from numpy.testing import assert_allclose
from support import simulate

import slopewise as sw
from slopewise.reporting.replay.run import Run

NAME = "</script><img src=x onerror=alert(1)>'\""
SEEN = """({
  state: document.querySelector(".replay input").getAttribute("aria-valuetext"),
  line: document.querySelector(".fit").getAttribute("d"),
  point: document.querySelector(".point").getAttribute("d"),
  weights: [...document.querySelectorAll(".weights tr")].map(
    (row) => [row.cells[0].textContent, row.cells[1].textContent])})"""
BUTTON = "document.querySelector('.replay button').textContent"


def test_the_keyboard_moves_everything_together(tmp_path):
    descent = sw.GradientDescent(0.01, 40, warn=False)
    model = sw.LinearRegression(scale="none", solver=descent).fit({NAME: [1, 2, 3]}, [1, 2, 3])
    assert 'sandbox="allow-scripts"' in model.report(tmp_path / "r.html")._repr_html_()
    with browser(tmp_path) as tab:
        tab.open(address := (tmp_path / "r.html").as_uri())
        assert tab.value("[document.images.length, document.body.scrollWidth]") == [0, 390]
        last = tab.value(SEEN)
        for key in ("Tab", "Enter", "Tab", "Tab", "Home", "ArrowRight"):  # by way of the contents
            tab.press(key)
        first = tab.value(SEEN)
        assert first["state"] == "epoch 1, cost 3.69274" and last["state"].startswith("epoch 40,")
        assert first["weights"] == [["intercept", "0.04"], [NAME, "0.09333"]]
        assert all(first[part] != last[part] for part in first)
        tab.press("End")
        tab.press("ArrowLeft")
        tab.value("document.querySelector('.replay button').focus()")
        tab.press("Enter")  # it plays the last step, and stops
        tab.until(f"{SEEN}.state.startsWith('epoch 40,') && {BUTTON} == 'Play'")
        assert tab.value(SEEN) == last
        tab.press("Enter")  # from the start again
        assert tab.value(BUTTON) == "Pause" and tab.value(SEEN) != last
        tab.press("Enter")
        assert tab.value(BUTTON) == "Play"
        assert [one for one in tab.requests if not one.startswith("data:")] == [address]


@pytest.mark.parametrize(
    ("kind", "columns", "options"),
    [
        ("linear", 1, {"alpha": 0.1}),
        ("linear", 1, {"fit_intercept": False, "scale": "minmax"}),
        ("logistic", 1, {"positive": 0, "class_weight": "balanced"}),
        ("logistic", 2, {"positive": 0, "alpha": 0.1}),
        ("softmax", 2, {}),
        ("softmax", 3, {"alpha": 0.1}),
    ],
)
def test_the_frames_and_the_surface_are_the_run_s(kind, columns, options):
    X, y = simulate(kind, 40, columns)
    estimator = sw.LinearRegression if kind == "linear" else sw.LogisticRegression
    model = estimator(solver=sw.GradientDescent(0.1, 12, warn=False), **options).fit(X + 3, y)
    run = Run.of(model.training_)
    assert_allclose(run.shown[-1], np.c_[model.intercept_, np.atleast_2d(model.coef_)].ravel())
    (lines, costs), plane = run.surface(), run.plane
    assert_allclose(plane.origin + plane.path[-1] @ plane.directions, run.weights[-1].ravel())
    corner = plane.origin + np.array([lines[0][-1], *lines[1:, 0]]) @ plane.directions
    weights = corner.reshape(run.weights[0].shape) * (-1 if "positive" in options else 1)
    theirs = model.cost(X + 3, y, weights[:, 1:], weights[:, 0])
    assert np.atleast_2d(costs)[0, -1] == pytest.approx(theirs)
    assert model.report().html.count("<script>") == 1


def test_a_saved_descent_has_no_replay(tmp_path):
    model = sw.LinearRegression(solver=sw.GradientDescent(0.1, 5, warn=False))
    model.fit([1, 2, 3], [1, 3, 3]).save(tmp_path / "m.json")
    assert "<script" not in sw.load(tmp_path / "m.json").report().html
