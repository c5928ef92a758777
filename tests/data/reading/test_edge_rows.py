"""Rows above and below the data are left out, and at prediction no row is lost or shifted."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.parts import parts_of
from slopewise.data.reading.read import read_file

A = np.array([3.5, 8.25, 1.0, 9.75, 4.5, 6.0, 2.25, 7.5])
B = np.array([12, 40, 7, 33, 21, 18, 5, 29])
ROWS = [f"site {at},{a},{b}" for at, (a, b) in enumerate(zip(A, B, strict=True))]
LATER = Expectation(("site", "a", "b"))


def read(lines, expected=None):
    return read_file("\n".join([*lines, ""]).encode(), ReadOptions(), expected)


def summary(label, statistic):
    return f"{label},{statistic(A):.2f},{statistic(B):.1f}"


SUMMARIES = [
    [summary("Total", np.sum)],
    [summary("World", np.sum)],
    [summary("Mean", np.mean), summary("Std. Dev.", lambda x: x.std(ddof=1))],
    [summary("Min", np.min), summary("Median", np.median), summary("Max", np.max), "N,8,8"],
]


@pytest.mark.parametrize("lines", SUMMARIES)
def test_summary_rows_are_left_out(lines):
    for body in (ROWS + lines, lines + ROWS):
        table = read(["site,a,b", *body])
        assert table.columns["b"].to_pylist() == list(map(str, B))
        assert lines[-1].split(",")[0] in " ".join(table.assumed)
    assert read(["site,a,b", *ROWS, *lines], LATER).rows == len(ROWS)


@pytest.mark.parametrize("label", ["SD", "Max", "N"])
def test_a_row_that_is_only_named_like_a_summary_stays(label):
    row = f"{label},5.5,17"
    assert read(["site,a,b", row, *ROWS]).rows == read(["site,a,b", *ROWS, row]).rows == 9
    assert read(["site,a,b", *ROWS, row, "Total,1,1"]).rows == 9


@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        (["site,a,b", *ROWS, "Total,3,14"], 9),
        (["site,a,b", ",,", *ROWS, ",,"], 10),
        (["site,a,b", ",,"], 1),
        (["site,a,b", *ROWS, ",,", ",,", ",,"], 8),
        (["site,a,b", *ROWS, ",,", "Source: a survey,,"], 8),
        (["site,a", *(f"the food was {word} today," for word in ("fine", "bad", "cold"))], 3),
        (["a", '""', "1", '""'], 3),
        (["a", "", "", "1", "", "2"], 5),
    ],
)
def test_rows_to_predict(lines, rows):
    assert read(lines, LATER).rows == rows


def test_empty_lines_at_the_edges_of_parts_are_rows(tmp_path):
    cells = [None if at % 3 < 2 else str(at) for at in range(3000)]
    (path := tmp_path / "t.csv").write_text("a\n" + "".join(f"{x or ''}\n" for x in cells))
    parts = [part() for part in parts_of([path], ReadOptions(), 500, LATER)]
    assert len(parts) > 5
    assert [x for part in parts for x in part.columns["a"].to_pylist()] == cells


def test_a_row_without_a_prediction_is_a_warning(tmp_path):
    model = sw.fit({"a": A, "b": B}, "b", folds=0)
    (path := tmp_path / "t.csv").write_text("\n".join(["site,a,b", *ROWS, *SUMMARIES[0]]))
    with pytest.warns(sw.SlopewiseWarning, match="Total"):
        assert len(model.predict(path)) == len(A)


@pytest.mark.parametrize(
    "row", [",£m,'000", ",€000,1000 ha", ",millions,$bn", "----,----,----", "===,===,==="]
)
def test_units_and_rules_under_the_header(row):
    assert read(["site,a,b", row, *ROWS]).rows == len(ROWS)


def test_questions_over_answers_that_are_all_words():
    answers = ["Often,Yes", "Never,No", "Often,No"] * 4
    assert read(["Q1,Q2", "Do you cycle?,Please say if you own a car", *answers]).rows == 12
    assert read(["Q1,Q2", "Now and then,Not sure", *answers]).rows == 13


@pytest.mark.parametrize("name", ["{}", "Doe, J{}", "a;b|c{}"])
def test_quoted_row_names(name):
    rows = [f'"{name.format(b)}" {a} {b}' for a, b in zip(A, B, strict=True)]
    assert read(['"a" "b"', *rows]).columns["a"].to_pylist() == list(map(str, A))


def test_a_zip_does_not_take_the_smaller_table_for_the_data(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("sites.txt", "\n".join(["site,a,b", *ROWS]))
        archive.writestr("units.csv", "column,unit\na,kg\nb,m\n")
    with pytest.raises(sw.InputError, match=r"sites\.txt"):
        sw.fit(path)


def test_a_workbook_shows_its_zeros_and_keeps_its_rows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["code", "a"])
    for row, code in [(2, 501), (4, 60614)]:
        book.active.cell(row, 1, code).number_format = "00000"
        book.active.cell(row, 2, row)
    book.save(path := tmp_path / "t.xlsx")
    table = read_file(path.read_bytes(), ReadOptions(), LATER)
    assert table.columns["code"].to_pylist() == ["00501", None, "60614"]


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize(
    "levels",
    [np.float32([0.7, 1.1]), pd.date_range("2020-05-01", periods=2), pd.interval_range(0, 2)],
)
def test_categories_match_their_own_files(levels, tmp_path):
    at = np.arange(len(A)) % 2
    frame = pd.DataFrame({"v": pd.Categorical(levels[at]), "y": 50 * at + A})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_feather(tmp_path / "t.feather")
    means = frame.groupby(at)["y"].transform("mean")
    for source in (frame, tmp_path / "t.feather"):
        assert_allclose(sw.fit(source, "y", folds=0).predict(tmp_path / "t.csv"), means)


def test_categories_of_intervals_without_pandas_loaded(tmp_path):
    pd.DataFrame({"v": pd.cut(A, [0, 5, 10]), "y": B}).to_feather(path := tmp_path / "t.feather")
    command = [sys.executable, "-m", "slopewise", "fit", path, "--target", "y", "--folds", "0"]
    assert "v=(5, 10]" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
