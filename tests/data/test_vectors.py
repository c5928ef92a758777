"""A column of lists is the same as a column for each element."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.data.reading.formats.frames import from_frame
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.values.column_types import Typist

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
GENERATOR = np.random.default_rng(0)
X = GENERATOR.standard_normal((600, 4)).astype(np.float32).round(2).astype(float)
Y = X @ [1, -2, 0, 3] + GENERATOR.standard_normal(600)
FRAME = pd.DataFrame({"v": X.tolist(), "y": Y})


def changed(cells):
    lists = X.tolist()
    for row, cell in cells.items():
        lists[row] = cell
    return FRAME.assign(v=lists)


def written(frame, path):
    if path.suffix == ".parquet":
        frame.to_parquet(path, row_group_size=100)
    else:
        frame.to_json(path, orient="records", lines=True, double_precision=15)
    return path


SOURCES = {
    "lists": lambda _: FRAME,
    "arrays": lambda _: FRAME.assign(v=list(X)),
    "both": lambda _: changed({0: X[0].astype(np.float32), 1: tuple(X[1]), 2: X[2]}),
    "polars list": lambda _: pl.DataFrame({"v": X.tolist(), "y": Y}),
    "polars array": lambda _: pl.DataFrame({"v": X, "y": Y}),
    "parquet": lambda folder: written(FRAME, folder / "t.parquet"),
    "json lines": lambda folder: written(FRAME, folder / "t.jsonl"),
    "dask": lambda folder: dd.read_parquet(written(FRAME, folder / "t.parquet")).repartition(
        npartitions=3
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_lists_give_least_squares(source, tmp_path):
    data = SOURCES[source](tmp_path)
    model = sw.fit(data, "y", folds=2)
    design = np.c_[np.ones(600), X]
    wanted = np.linalg.lstsq(design, Y)[0]
    assert model.terms_ == ["v[0]", "v[1]", "v[2]", "v[3]"]
    assert_allclose(np.asarray(model.predict(data)), design @ wanted, atol=1e-6)


def test_reading_copies_nothing():
    single = X.astype(np.float32)
    table = from_frame(pa.table({"v": pa.FixedSizeListArray.from_arrays(single.ravel(), 4)}))
    assert np.shares_memory(Typist(table, ReadOptions()).infer("v").values, single)


@pytest.mark.parametrize("cell", [[1.0, 2.0], [], [1.0, None, 3.0, 4.0]])
@pytest.mark.parametrize("row", [0, 570])
def test_a_faulty_list_is_named(cell, row, tmp_path):
    frame = changed({row: cell})
    with pytest.raises(sw.InputError, match=f"Row {row + 1}, column .v.: the list has"):
        sw.fit(frame)
    with pytest.raises(sw.InputError, match=f"Row {row + 1}, column .v.: the list has"):
        sw.fit(FRAME, folds=0).predict(frame)
    path = written(frame, tmp_path / "t.jsonl")
    with pytest.raises(sw.InputError, match=f"Line {row + 1}, column"):
        sw.fit(path, memory="100kB")
    assert sw.fit(path, skip_bad_rows=True, folds=0).summary().to_dict()["rows"] == 599


def test_the_length_is_the_models_even_if_all_rows_agree(tmp_path):
    sw.fit(FRAME, folds=0).save(tmp_path / "m.json")
    with pytest.raises(sw.InputError, match="has 3 numbers, and the model has 4"):
        sw.load(tmp_path / "m.json").predict(pd.DataFrame({"v": X[:, :3].tolist()}))


def test_a_missing_vector_is_a_gap(engine, tmp_path):
    frame = changed({**dict.fromkeys(range(150)), 150: [np.nan] * 4})
    model = sw.fit(frame, folds=0)
    wanted = np.linalg.lstsq(np.c_[np.ones(449), X[151:]], Y[151:])[0]
    assert_allclose(model.coef_[:4], wanted[1:])
    assert_allclose(model.predict(pd.DataFrame({"v": [None]})), Y[:151].mean(), atol=0.02)
    streamed = sw.fit(written(frame, tmp_path / "t.jsonl"), memory="100kB", folds=0)
    assert_allclose(streamed.predict(frame), model.predict(frame), atol=1e-9)
    engine.check(model, frame[140:160].reset_index(drop=True))


def test_a_shrunk_vector_keeps_its_own_scale():
    wide = GENERATOR.standard_normal((40, 60)) * np.geomspace(0.01, 1, 60)
    y = wide.sum(axis=1) + 0.3 * GENERATOR.standard_normal(40)
    model, centred = sw.fit({"v": list(wide), "y": y}, folds=0), wide - wide.mean(axis=0)
    ridge = np.linalg.solve(centred.T @ centred + 40 * model.alpha_ * np.eye(60), centred.T @ y)
    assert_allclose(model.coef_, ridge, atol=1e-6)
