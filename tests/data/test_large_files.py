"""What reading a file in parts costs, in passes and in memory."""

import datetime as dt
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.data.loading import filling, routes, table_reader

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
