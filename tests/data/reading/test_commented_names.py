import numpy as np
import pytest
from numpy.testing import assert_allclose
from routes import by_every_route
from support import shared

import slopewise as sw
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.read import read_file

NAMED = {
    "# Open,High,Low\n1,2,3\n4,5,7\n": ["Open", "High", "Low"],
    "# http://example.com/a?b=1\r\n# Open,Adj Close\r\n\r\n1,2\r\n4,5\r\n": ["Open", "Adj Close"],
    "# from a sheet;;\n# Zeit (s);Weg;Höhe\n1;2;3\n4;5;7\n": ["Zeit (s)", "Weg", "Höhe"],
    "# Open, High, Low\n1, 2, 3\n4, 5, 7\n": ["Open", "High", "Low"],
    '"# name","age"\n"Ann",3\n"Bo",5\n': ["name", "age"],
    "# low,high,\n1,2,\n4,5,\n": ["low", "high"],
    "## time\tspeed\n1\t2\n4\t5\n": ["time", "speed"],
    "# my data\n# x y\n1.5 2\n4 5\n": ["x", "y"],
}
REMARKS = [
    "# sensor data\n1 2\n4 5\n",
    "# this is x\n1 2 3\n4 5 7\n",
    "# Seoul, Korea\n1,2\n4,5\n",
    "# exported today, by Kim, do not edit\n1,2,3\n4,5,7\n",
    "# columns: a,b\n1,2\n4,5\n",
    "# sensor,A\n# unit,volt\n1,2\n4,5\n",
    "# a,b\n1,2,3\n4,5,7\n",
    "# 0.5,3\n1,2\n4,5\n",
    "# remark,,\n1,2,3\n4,5,7\n",
    "# heights\n1\n4\n",
]


@pytest.mark.parametrize(("text", "names"), NAMED.items())
def test_a_comment_names_the_columns(text, names):
    table = read_file(text.encode(), ReadOptions())
    assert (list(table.columns), table.rows) == (names, 2)
    assert not read_file(text.encode(), ReadOptions(header=False)).has_header


@pytest.mark.parametrize("text", REMARKS)
def test_a_remark_names_nothing(text):
    table = read_file(text.encode(), ReadOptions())
    assert (table.has_header, table.rows) == (False, 2)


@pytest.mark.parametrize("top", ["# p,q\na,b", "# kg,m\nm,h", "# p,q\nage,year"])
def test_a_header_below_a_comment_wins(top):
    table = read_file(f"{top}\n1,2\n".encode(), ReadOptions())
    assert list(table.columns) == top.split("\n")[1].split(",")


@pytest.mark.parametrize("units", ["kg,m,s", "(kg),[m],(1/s)", "kg,,%", "-,m/s,°C"])
def test_units_under_a_comment_are_no_names(units, tmp_path):
    rows = "".join(f"{n},{n % 7}.5,{n % 3}\n" for n in range(60))
    (tmp_path / "t.csv").write_text(f"# a trial\n# a,b,c\n{units}\n{rows}", "utf-8")
    table = by_every_route(tmp_path / "t.csv")
    assert (list(table.columns), table.rows) == (["a", "b", "c"], 60)
    assert table.skipped["comment line"] == 1


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize("memory", [None, "100kB"])
def test_the_stock_file(memory):
    path = shared("course") / "data-02-stock_daily.csv"
    rows = np.loadtxt(path, delimiter=",")
    model = sw.fit(path, "Close", folds=0, memory=memory)
    design = np.c_[np.ones(len(rows)), rows[:, :-1]]
    assert model.terms_ == ["Open", "High", "Low", "Volume"]
    assert_allclose(model.predict(path), design @ np.linalg.lstsq(design, rows[:, -1])[0])
    unnamed = sw.fit(path, header=False, folds=0)
    assert_allclose(unnamed.predict(path), model.predict(path))
