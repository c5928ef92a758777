"""What reading a file in parts costs, in passes and in memory."""

import datetime as dt
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.data.loading import filling, routes, table_reader
from slopewise.data.opening import open_data
from slopewise.data.options import Request, TableOptions

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


def late_file(path, settled_at):
    """Each column is ambiguous, but for one row."""
    generator, rows = np.random.default_rng(0), []
    for at in range(3000):
        first, second = (dt.date(2020, *generator.integers(1, 13, 2)) for _ in range(2))
        first = first.replace(day=25) if at == settled_at[0] else first
        second = second.replace(day=25) if at == settled_at[1] else second
        size = "2,5" if at == settled_at[2] else f"1,{generator.integers(100, 999)}"
        rows.append(f"{first:%d/%m/%Y}\t{second:%m/%d/%Y}\t{size}\t{generator.integers(99)}\n")
    path.write_text("first\tsecond\tsize\ty\n" + "".join(rows))
    return path


def test_orders_and_marks_that_are_settled_late_take_one_more_pass(tmp_path, monkeypatch):
    path = late_file(tmp_path / "late.tsv", (2990, 1500, 2200))
    whole, reads, plans = sw.fit(path, "y", folds=0), Counter(), []
    given, plan = routes._given, table_reader.plan_reader

    def counted(part):
        found = given(part)
        reads[found.X.place(0)] += 1
        return found

    monkeypatch.setattr(routes, "_given", counted)
    monkeypatch.setattr(table_reader, "plan_reader", lambda *x: plans.append(x[1]) or plan(*x))
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 100)
    assert_allclose(sw.fit(path, "y", folds=0, memory="100kB").coef_, whole.coef_, rtol=1e-8)
    assert len(plans) == 3
    assert sorted(reads.values())[:-4] == [2] * (len(reads) - 4) != []


def test_an_order_that_no_part_settles_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 100)
    with pytest.raises(sw.InputError, match=r"column 'second'.*--date-order"):
        sw.fit(late_file(tmp_path / "late.tsv", (2990, None, 2200)), "y", memory="100kB")


def mixed_file(path):
    generator, rows = np.random.default_rng(0), 2000
    words = np.array(["good", "bad", "very", "not", "so", "it", "was", "fine"])
    table = pd.DataFrame(
        {
            "x": np.where(generator.random(rows) < 0.1, np.nan, generator.normal(size=rows)),
            "town": [f"t{generator.integers(3 + at // 100)}" for at in range(rows)],
            "note": [" ".join(generator.choice(words[: 2 + at // 300], 5)) for at in range(rows)],
            "day": np.datetime64("2024-01-01") + generator.integers(300, size=rows),
            "w": generator.random(rows).round(1),
            "y": generator.choice(np.array(["a", "b", None]), rows),
        }
    )
    table.to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"text": "note", "weights": "w", "folds": 0},
        {"ignore": "note", "cluster": "town", "where": "day > '2024-03-01'", "folds": 3},
    ],
)
def test_a_file_read_in_parts_to_memory_gives_the_same_fit(options, tmp_path, monkeypatch):
    whole = sw.fit(path := mixed_file(tmp_path / "mixed.csv"), "y", **options)
    monkeypatch.setattr(routes, "_READ_WHOLE_BYTES", 1000)
    monkeypatch.setattr(routes, "PARTS", 5)
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 100)
    parts = sw.fit(path, "y", **options)
    assert_allclose(parts.coef_, whole.coef_, atol=1e-9)
    assert str(parts.summary()) == str(whole.summary())


def test_the_design_of_a_large_file_is_its_columns_and_no_copy(tmp_path, monkeypatch):
    X = np.random.default_rng(0).normal(size=(500, 4))
    pd.DataFrame(X, columns=list("abcy")).to_csv(tmp_path / "plain.csv", index=False)
    monkeypatch.setattr(routes, "_READ_WHOLE_BYTES", 1000)
    monkeypatch.setattr(routes, "PARTS", 5)
    with open_data(tmp_path / "plain.csv", Request(table=TableOptions(target="y"))) as (opened,):
        chunk = opened.dataset.chunk
        values = chunk.encode(opened.dataset.learn_design(True)).dense.values
    assert_allclose(values, X[:, :3], rtol=1e-15)
    assert np.shares_memory(values, chunk.columns["b"].values)
