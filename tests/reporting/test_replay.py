"""The replay of a descent: its frames, and its controls in a real browser."""

import json
import re
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest
from manual import chromium
from numpy.testing import assert_allclose
from support import simulate

import slopewise as sw
from slopewise.reporting.replay.run import Run

NAME = "</script><img src=x onerror=alert(1)>'\""
# Keys act on the browser's own slider and button, so it is enough that Tab reaches those.
PROBE = """<iframe src="r.html" width="390" height="800"></iframe><script>
onload = async () => {
  const page = frames[0].document, find = (what) => page.querySelector(`.replay ${what}`);
  const slider = find("input[type=range]"), button = find("button");
  const middle = (box) => [box.left + box.width / 2, box.top + box.height / 2];
  const seen = () => ({
    state: slider.getAttribute("aria-valuetext"), button: button.textContent,
    line: find(".fit").getAttribute("d"), point: middle(find(".point").getBoundingClientRect()),
    weights: [...page.querySelectorAll(".weights tr")].map(
      (row) => [row.cells[0].textContent, row.cells[1].textContent])});
  const wait = (time) => new Promise((done) => setTimeout(done, time));
  const found = {last: seen(), images: page.images.length};
  found.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
  found.reached = [button, slider].map((one) => {
    one.focus({preventScroll: true});
    return page.activeElement === one && one.tabIndex === 0;
  });
  slider.value = 1;
  slider.dispatchEvent(new Event("input"));
  found.first = seen();
  button.click();
  await wait(2000);
  found.playing = seen();
  button.click();
  await wait(2000);
  found.paused = seen();
  button.click();
  await wait(10000);
  found.end = seen();
  document.body.textContent = encodeURIComponent(JSON.stringify(found));
};
</script>"""


def test_the_slider_and_the_button_move_everything_together(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    descent = sw.GradientDescent(0.01, 40, warn=False)
    model = sw.LinearRegression(scale="none", solver=descent).fit({NAME: [1, 2, 3]}, [1, 2, 3])
    report = model.report(tmp_path / "r.html")
    assert 'sandbox="allow-scripts"' in report._repr_html_()
    (probe := tmp_path / "probe.html").write_text(PROBE)
    command = chromium(tmp_path, "--virtual-time-budget=20000", "--dump-dom", probe.as_uri())
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    found = json.loads(unquote(re.search(r"<body>(.*)</body>", shown, re.S)[1]))
    assert (found["reached"], found["images"], found["overflow"]) == ([True, True], 0, 0)
    first, playing, last = found["first"], found["playing"], found["last"]
    assert first["state"] == "epoch 1, cost 3.69274"
    assert first["weights"] == [["intercept", "0.04"], [NAME, "0.09333"]]
    for part in ("state", "line", "point", "weights"):
        assert first[part] != playing[part] != last[part]
    assert playing["button"] == "Pause" and found["paused"] == playing | {"button": "Play"}
    assert found["end"] == last and last["state"].startswith("epoch 40,")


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
