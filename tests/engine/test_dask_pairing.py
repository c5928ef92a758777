"""Each row of X meets its own target, weight, offset and cluster, or the call is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from support import assert_same_fit

import slopewise as sw

ROWS, COLUMNS = 600, ["a", "b"]
TABLE = pd.DataFrame(np.random.default_rng(0).random((ROWS, 5)), columns=[*"abwoe"]).assign(
    y=lambda t: t.a + 2 * t.b + t.o + t.e / 10, g=np.arange(ROWS) % 20
)
SIDE = pd.DataFrame({"g": range(20), "h": range(20)})


def lazy():
    return dd.from_pandas(TABLE, npartitions=3)


def merged():
    return lazy().merge(dd.from_pandas(SIDE, npartitions=3), on="g", broadcast=False)


def filtered(frame):
    return frame[frame.e > 0.3]


SHUFFLED = {
    "shuffle": lambda _: lazy().shuffle("g"),
    "shuffle without index": lambda _: lazy().shuffle("g", ignore_index=True),
    "merge": lambda _: merged(),
    "filtered merge": lambda _: filtered(merged()),
    "set_index": lambda _: lazy().set_index("g", drop=False),
    "sort_values": lambda _: lazy().sort_values("g").reset_index(drop=True),
}
IN_ORDER = {
    "sample": lambda _: lazy().sample(frac=0.7),
    "filter": lambda _: filtered(lazy()),
    "repartition": lambda _: lazy().repartition(npartitions=2),
    "parquet": dd.read_parquet,
    "filtered parquet": lambda folder: filtered(dd.read_parquet(folder)),
    "persisted merge": lambda _: merged().persist(),
}
FRAMES = SHUFFLED | IN_ORDER
FORMS = {
    "frames": lambda part: part,
    "values": lambda part: part.values,
    "arrays": lambda part: part.values.compute_chunk_sizes(),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Small files, which Dask reads several at a time when few columns are wanted."""
    folder = tmp_path_factory.mktemp("parts")
    lazy().repartition(npartitions=6).to_parquet(folder)
    return folder


def fit(frame, form=FORMS["frames"]):
    X, y, weights, offset, clusters = (form(frame[name]) for name in [COLUMNS, *"ywog"])
    model = sw.LinearRegression().fit(X, y, weights, offset=offset, clusters=clusters)
    return (
        model,
        model.evaluate(X, y, weights, offset=offset)["rmse"],
        model.score(X, y, offset=offset),
    )


def assert_paired(frame, form):
    rows = frame.compute()
    (found, *figures), (wanted, *right) = (
        fit(frame, FORMS[form]),
        fit(rows) if form == "frames" else fit(rows, np.asarray),
    )
    assert_same_fit(found, wanted)
    assert figures == pytest.approx(right)


@pytest.mark.parametrize("name", FRAMES)
def test_columns_of_one_frame(name, folder):
    assert_paired(FRAMES[name](folder), "frames")


@pytest.mark.parametrize("form", ["values", "arrays"])
@pytest.mark.parametrize("name", IN_ORDER)
def test_arrays_of_one_frame(name, form, folder):
    assert_paired(FRAMES[name](folder), form)


@pytest.mark.parametrize("name", SHUFFLED)
def test_arrays_that_each_repeat_a_shuffle_are_refused(name):
    with pytest.raises(sw.InputError, match="cannot be paired"):
        fit(SHUFFLED[name](None), FORMS["values"])


def columns_of_one_array(_):
    array = merged()[[*COLUMNS, "y"]].to_dask_array(lengths=True)
    return array[:, :2], array[:, 2]


@pytest.mark.parametrize(
    "pair",
    [
        columns_of_one_array,
        lambda _: (merged()[COLUMNS].fillna(0), merged().y.astype(float) * 1),
        lambda _: (filtered(merged())[COLUMNS], merged().y[merged().e > 0.3]),
        lambda _: (lazy()[COLUMNS], dd.from_pandas(TABLE.y, npartitions=5)),
        lambda _: (lazy()[COLUMNS], TABLE.y),
        lambda folder: tuple(dd.read_parquet(folder, columns=x) for x in (COLUMNS, ["y"])),
    ],
)
def test_other_ordinary_pairs(pair, folder):
    model = sw.LinearRegression().fit(*pair(folder))
    assert model.coef_.ravel() == pytest.approx([1, 2], abs=0.15)


@pytest.mark.parametrize(
    "pair",
    [
        lambda: (filtered(lazy())[COLUMNS].reset_index(drop=True), lazy().y.reset_index(drop=True)),
        lambda: (filtered(merged())[COLUMNS].reset_index(drop=True), merged().y),
        lambda: (lazy()[COLUMNS].sample(frac=1.0), lazy().y.sample(frac=1.0)),
        lambda: tuple(lazy()[[*x, "g"]].shuffle("g", ignore_index=True)[x] for x in (COLUMNS, "y")),
        lambda: (merged()[COLUMNS], TABLE.y.to_numpy()),
    ],
)
def test_rows_that_went_separate_ways_are_refused(pair):
    with pytest.raises(sw.InputError, match=r"cannot be paired|rows, but"):
        sw.LinearRegression().fit(*pair())
