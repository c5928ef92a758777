"""The report in a real browser, and the figures."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from browser import browser
from matplotlib import font_manager, pyplot
from numpy.testing import assert_allclose
from support import PENGUINS, simulate

import slopewise as sw
from slopewise import plot

matplotlib.use("agg")
HOSTILE = "</svg><script>alert(1)</script> $\\frac{$ {{ 7*7 }}"
SEEN = """({
  overflow: document.documentElement.scrollWidth - innerWidth, scripts: document.scripts.length,
  cut: [...document.querySelectorAll('td, svg text')].filter(one => {
    const own = one.getBoundingClientRect();
    const room = one.closest('div[style], svg').getBoundingClientRect();
    return own.width && (own.left < room.left - 1 || own.right > room.right + 1);
  }).map(one => one.textContent),
  links: [...document.querySelectorAll('nav a')].map(
    one => [one.textContent, document.querySelector(one.hash).textContent]),
  widths: [...document.querySelectorAll('.figures > svg')].map(one => one.clientWidth),
  words: [...document.querySelectorAll('svg text')].map(one => one.textContent).join('|'),
  heading: document.querySelector('h1').textContent})"""


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_page_fits_and_text_stays_text(cli):
    frame = pd.read_csv(PENGUINS).rename(
        columns={"body_mass_g": "몸무게", "sex": HOSTILE, "species": "<b>$a$"}
    )
    frame.replace("male", '"><img src=x>').to_csv("d.csv", index=False)
    assert cli("fit", "d.csv", "--target", HOSTILE, "--report", "r.html").status == 0
    with browser(Path.cwd()) as tab:
        for width in (390, 1200):
            tab.open(Path("r.html").resolve().as_uri(), width)
            page = tab.value(SEEN)
            assert (page["overflow"], page["cut"], page["scripts"]) == (0, [], 0)
            assert len(page["links"]) > 4 and all(name == title for name, title in page["links"])
            assert len(page["widths"]) == 14 and min(page["widths"]) > 300
    assert "몸무게" in page["words"] and "<b>$a$" in page["words"]
    assert HOSTILE in page["heading"]
    text = Path("r.html").read_text()
    assert "<img" not in text and not re.search(r'(src|href)="(?!#|data:)', text)


def test_what_the_page_holds(cli):
    options = ["--target", "body_mass_g", "--alpha", "cv", "--learning-curve", "--folds", 2]
    cli("fit", PENGUINS, *options, "--report", "r.html", "-o", "m.json")
    text = Path("r.html").read_text()
    parts = [
        "342 held-out rows",
        "Always predicting the average",
        "matter most",
        "Contents",
        "Residuals",
        "the largest errors",
        "used as",
        "Validation curve",
        "penalty weakens",
        "Learning curve",
    ]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert cli("evaluate", "m.json", PENGUINS, "--report", "e.html").status == 0
    assert "342 evaluated rows" in Path("e.html").read_text()
    assert cli("fit", PENGUINS, "--report", "m.json", "-o", "m.json").status == 2


@pytest.mark.parametrize(
    ("kind", "rows", "columns"),
    [("logistic", 2000, 500), ("softmax", 3000, 3), ("linear", 10**6, 1), ("logistic", 10**6, 1)],
)
def test_the_page_stays_small(kind, rows, columns, tmp_path):
    X, y = simulate(kind, rows, columns, classes=100)
    model = (sw.LinearRegression if kind == "linear" else sw.LogisticRegression)(0.01).fit(X, y)
    model.report(tmp_path / "r.html", X, y)
    assert (tmp_path / "r.html").stat().st_size < 500_000


def test_figures_take_and_return_axes():
    X, y = simulate("softmax", 90, 2)
    classes, line = (
        sw.LogisticRegression("cv", l1_ratio=1).fit(X, y),
        sw.LinearRegression().fit(X[:, :1], y),
    )
    calls = dict.fromkeys(
        [
            "coefficients",
            "importance",
            "cost_history",
            "confusion_matrix",
            "calibration",
            "roc",
            "precision_recall",
            "validation_curve",
            "path",
        ],
        (classes,),
    )
    calls |= dict.fromkeys(
        [
            "residuals",
            "predicted_against_actual",
            "learning_curve",
            "cost_bowl",
            "cost_contours",
            "fitted_curve",
        ],
        (line, X[:, :1], y),
    )
    calls |= {
        "effect": (classes, "x2"),
        "decision_regions": (classes, X, y),
        "learning_rates": (line, X[:, :1], y, [0.1, 5]),
        "convexity": (),
        "means": (sw.fit({"g": list("abc") * 30, "y": X[:, 0]}, folds=0), "g"),
    }
    counts = sw.PoissonRegression().fit(X, y)
    calls |= dict.fromkeys(["qq", "leverage"], (line,)) | dict.fromkeys(
        ["rates", "lift"], (counts,)
    )
    assert sorted(calls) == plot.__all__
    for name, arguments in calls.items():
        ax = pyplot.subplots()[1]
        assert (
            getattr(plot, name)(*arguments, ax=ax) is ax and ax.has_data() and ax.get_title("left")
        )
        pyplot.close()
    with pytest.raises(sw.InputError, match="not for a linear model"):
        plot.roc(line)


def test_the_bowl_and_the_path_are_the_true_ones():
    model = sw.LinearRegression(scale="none", fit_intercept=False)
    weights, costs = plot.cost_bowl(model, [[1], [2], [3]], [1, 2, 3]).lines[0].get_data()
    assert_allclose(costs, 14 / 3 * (weights - 1) ** 2, atol=1e-12)
    model = sw.LinearRegression(scale="none", solver=sw.GradientDescent(0.01, 1))
    assert_allclose(
        plot.cost_contours(model, [[1], [2], [3]], [1, 2, 3]).lines[0].get_xydata(),
        [[0, 0], [0.28 / 3, 0.04]],
    )
    entropy, squared = (np.diff(line.get_ydata(), 2) for line in plot.convexity().lines)
    assert entropy.min() > -1e-12 > squared.min()


def test_a_missing_font_is_named(monkeypatch):
    latin = [font for font in font_manager.fontManager.ttflist if "DejaVu" in font.name]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", latin)
    with pytest.warns(sw.SlopewiseWarning, match="fonts-nanum"):
        plot.coefficients(sw.fit({"기온": [1, 2, 4], "y": [1.5, 2, 3]}, folds=0))


def test_lessons_find_a_table_s_columns_by_name():
    table = pd.DataFrame({"a": [1, 2, 3, 4, 5, 6], "b": [20, 30, 10, 30, 30, 20.5]})
    table["y"] = list("nnyyny")
    model = sw.fit(table, "y", folds=0)
    for X in (table[["b", "a"]], table, table.to_dict("list"), table[["a", "b"]].to_numpy()):
        ax = plot.decision_regions(model, X, table.y)
        assert ax.get_xlabel() == "a"
        assert_allclose(ax.collections[0].get_offsets(), [[1, 20], [2, 30], [5, 30]])
    line = sw.fit(table, "b ~ a", folds=0)
    for X in (table, table.a, table.a.to_numpy()):
        assert_allclose(plot.fitted_curve(line, X, table.b).lines[0].get_xdata(), table.a)
    with pytest.raises(sw.InputError, match="exactly 1 numeric column"):
        plot.fitted_curve(sw.fit(table, "b ~ y", folds=0), table, table.b)
    pyplot.close("all")


def test_costs_and_weights_are_drawn_as_what_they_are():
    X, y = [1, 2, 3], [1, 3, 3]
    model = sw.LinearRegression().fit(X, y)
    assert plot.cost_history(model).lines[0].get_ydata()[-1] == pytest.approx(2 / 9)
    assert plot.cost_bowl(model, X, y).get_xlabel() == "weight of x1, with scaled columns"
    assert plot.cost_bowl(sw.LinearRegression(scale="none"), X, y).get_xlabel() == "weight of x1"
    pyplot.close("all")


def test_a_class_keeps_its_colour():
    generator = np.random.default_rng(0)
    model = sw.LogisticRegression(0.1).fit(generator.normal(size=(140, 3)), np.arange(140) % 7)
    pairs = set()
    for ax in [plot.roc(model), *(plot.effect(model, name) for name in model.terms_)]:
        legend = ax.get_legend()
        names = [text.get_text() for text in legend.get_texts()]
        pairs |= set(zip(names, [line.get_color() for line in legend.get_lines()], strict=True))
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) == 7
    with pytest.raises(sw.InputError, match="column"):
        plot.effect(model, 0)
    pyplot.close("all")


def test_a_path_of_several_classes_names_each_term_once():
    X = np.random.default_rng(0).normal(size=(60, 3))
    found = sw.LogisticRegression().path(X, X.argmax(axis=1))
    ax = plot.path(found)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    ends = dict(zip(names, [abs(line.get_ydata()[-1]) for line in ax.lines], strict=True))
    assert ends == dict(zip(found.terms, np.abs(found.coefs[-1]).max(axis=0), strict=True))
    pyplot.close("all")
