"""A fold that is refitted from all rows gives the figures of one that is learned afresh."""

import numpy as np
import pandas as pd
import pytest

import slopewise as sw
from slopewise.fitting.validation.refitting import Refits

pytestmark = pytest.mark.filterwarnings("ignore")


def table(kind, rows=500):
    """The reference level has one row, and so has another; a third has one event."""
    generator = np.random.default_rng(3)
    x, level = generator.standard_normal(rows), generator.choice(list("cde"), rows)
    level[:8] = list("abffffff")
    score = x + (level == "d")
    y = {
        "amount": np.exp(score / 3 + generator.standard_normal(rows) / 3),
        "count": generator.poisson(np.exp(score / 2)),
        "two": (score + generator.logistic(size=rows) > 0) * 1,
        "three": np.digitize(score + generator.logistic(size=rows), [-0.5, 1]),
    }[kind]
    if kind != "amount":
        y[2:8] = [1, 0, 0, 0, 0, 0]
    return pd.DataFrame({"x": x, "level": level, "w": generator.integers(1, 4, rows), "y": y})


def both_ways(monkeypatch, frame, *target, **options):
    """The held-out figures, those without refits, and whether each fold was refitted."""
    refitted, model = [], Refits.model

    def watched(self, split):
        refitted.append((found := model(self, split)) is not None)
        return found

    figures = []
    for replacement in (watched, lambda *_: None):
        monkeypatch.setattr(Refits, "model", replacement)
        figures.append(sw.fit(frame, *target, **options).training_.held_out)
    return *figures, refitted


@pytest.mark.parametrize(
    ("kind", "target", "options"),
    [
        ("amount", "y", {}),
        ("amount", "y", {"weights": "w", "weight_kind": "counts"}),
        ("amount", "y", {"groups": "w", "folds": 3}),
        ("amount", "y", {"split": "time"}),
        ("amount", "log(y) ~ x + level", {}),
        ("amount", "y ~ 0 + x + level", {}),
        ("amount", "y", {"model": "gamma"}),
        ("count", "y", {"model": "poisson", "exposure": "w"}),
        ("two", "y", {}),
        ("two", "y", {"model": "probit"}),
        ("three", "y", {"model": "softmax", "errors": "classic"}),
    ],
)
def test_rare_levels_are_met_as_a_new_fit_meets_them(monkeypatch, kind, target, options):
    quick, afresh, refitted = both_ways(monkeypatch, table(kind), target, **options)
    assert refitted and all(refitted)
    assert quick.loss == pytest.approx(afresh.loss, rel=1e-5)
    assert quick.skill == pytest.approx(afresh.skill, abs=1e-5)


@pytest.mark.parametrize("kind", ["amount", "two"])
def test_rows_with_missing_values(monkeypatch, kind):
    frame = table(kind)[8:].copy()
    frame.loc[::9, "x"] = np.nan
    quick, afresh, refitted = both_ways(monkeypatch, frame)
    assert refitted == [True] * 5 and quick.loss == pytest.approx(afresh.loss, rel=1e-4)


def test_a_number_that_only_held_out_rows_determine_is_learned_afresh(monkeypatch):
    frame = table("amount").assign(rare=np.arange(500) == 20).astype({"rare": float})
    quick, afresh, refitted = both_ways(monkeypatch, frame, "y")
    assert sum(refitted) == 4 and quick.loss == pytest.approx(afresh.loss, rel=1e-9)


def test_classes_that_only_held_out_rows_mix_are_learned_afresh(monkeypatch):
    frame = table("two")[8:].assign(rare=0.0)
    frame.loc[20:29, ["rare", "y"]] = np.c_[np.linspace(1, 2, 10), np.arange(10) != 4].astype(int)
    quick, afresh, refitted = both_ways(monkeypatch, frame, "y")
    assert sum(refitted) == 4 and quick.loss == pytest.approx(afresh.loss, rel=1e-5)


@pytest.mark.parametrize("formula", ["y ~ ns(x, 3)", "y ~ gappy * x"])
def test_knots_and_fills_never_come_from_held_out_rows(monkeypatch, formula):
    frame = table("amount").assign(gappy=lambda rows: rows.w.where(rows.index % 7 > 0))
    assert both_ways(monkeypatch, frame, formula)[2] == []
