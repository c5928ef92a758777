"""A row of totals is known by its figures, whatever its label and its route."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "g": np.repeat(["a", "b", "c"], 1000),
        "x": GENERATOR.integers(1, 40, 3000),
        "y": GENERATOR.integers(20_000, 90_000, 3000),
    }
)


@pytest.fixture(params=["file", "streamed", "frame", "dask"])
def fit(request, tmp_path):
    def by_route(frame):
        frame.to_csv(path := tmp_path / "t.csv", index=False)
        if request.param == "dask":
            return sw.fit(dd.from_pandas(frame, npartitions=2, sort=False), "y", folds=0)
        memory = "100kB" if request.param == "streamed" else None
        return sw.fit(frame if request.param == "frame" else path, "y", folds=0, memory=memory)

    return by_route


def stacked(*parts):
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize("at", [0, 1700, 3000])
def test_the_sum_of_all_other_rows_is_refused(at, fit):
    total = pd.DataFrame({"g": ["Texas"], "x": 20, "y": FRAME.y.sum()})
    with pytest.raises(sw.InputError, match=f"its {FRAME.y.sum()} in column 'y' is the sum"):
        fit(stacked(FRAME[:at], total, FRAME[at:]))


@pytest.mark.parametrize(("statistic", "step"), [("sum", 1), ("sum", -1), ("mean", 1)])
def test_subtotals_are_refused(statistic, step, fit):
    runs = [FRAME[at : at + 50] for at in range(0, 3000, 50)]
    totals = [pd.DataFrame({"g": ["?!"], "x": 20, "y": run.y.agg(statistic)}) for run in runs]
    rows = stacked(*(x for pair in zip(runs, totals, strict=True) for x in pair[::step]))
    with pytest.raises(sw.InputError, match=f"column 'y' is the {statistic} of the run"):
        fit(rows)


def test_the_line_is_named(tmp_path):
    (path := tmp_path / "t.csv").write_text(f"{FRAME.to_csv(index=False)},,{FRAME.y.sum()}\n")
    with pytest.raises(sw.InputError, match="Line 3002 is a row of totals"):
        sw.fit(path, "y")


def test_a_total_without_a_target_is_only_dropped():
    model = sw.fit(stacked(FRAME, pd.DataFrame({"x": [FRAME.x.sum()]})), "y ~ x", folds=0)
    assert_allclose(model.coef_, np.polyfit(FRAME.x, FRAME.y, 1)[:1])


@pytest.mark.parametrize(
    "x",
    [
        np.resize([1, 2, 3], 48),
        np.resize([1001, 2002, 3003], 48),
        np.resize([10.5, 30.25, 20.375, 20.375], 48),
        np.r_[1, 2.0 ** np.arange(47)],
        np.resize([1, 1, 2, 1, 2, 3, 2, 2, 4, 3], 48) * np.pi,
        np.pi * np.r_[np.resize([2, 4, 6, 8], 40), 5, np.full(7, 9)],
        0.5 ** np.arange(48),
        np.diff(np.random.default_rng(1).integers(100, size=49)),
    ],
)
def test_series_that_add_up_by_their_nature_are_fitted(x, recwarn):
    y = np.random.default_rng(0).normal(size=48)
    assert_allclose(sw.fit({"x": x, "y": y}, "y", folds=0).coef_, np.polyfit(x, y, 1)[:1])
