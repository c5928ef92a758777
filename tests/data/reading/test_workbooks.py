"""A workbook's cells keep their types."""

import datetime as dt
import zipfile

import openpyxl
import pytest
from numpy.testing import assert_allclose
from routes import cells, whole

import slopewise as sw


@pytest.fixture
def saved(tmp_path):
    def save(rows, merged=(), formats=(), **single_cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for place, value in single_cells.items():
            book.active[place] = value
        for area in merged:
            book.active.merge_cells(area)
        for column, code in dict(formats).items():
            for cell in book.active[column]:
                cell.number_format = code
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save


def test_each_type_of_cell_is_a_type_of_column(saved):
    columns = {
        "real": [1.234, 2.0],
        "whole": [1, 2],
        "code": ["007", "1.234"],
        "day": [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 6)],
        "time": [dt.time(0), dt.time(18, 30)],
        "span": [dt.timedelta(hours=30), dt.timedelta(minutes=5)],
        "ok": [True, False],
    }
    table = whole(saved([list(columns), *zip(*columns.values(), strict=True)]))
    assert repr(cells(table)) == repr(columns)


@pytest.mark.parametrize(("text", "value"), [("7", 7), ("2,5", 2.5), ("1.000,5", 1000.5)])
@pytest.mark.filterwarnings("ignore:Values lie far")
def test_a_typed_number_among_text_is_not_guessed_at(text, value, saved, tmp_path):
    (tmp_path / "t.csv").write_text("v;y\n1,5;1,5\n2,5;2,5\n4;4\n")
    model = sw.fit(tmp_path / "t.csv", "y", folds=0)
    assert_allclose(model.predict(saved([["v"], [1.234], [2.125], [text]])), [1.234, 2.125, value])


def test_errors_are_missing(saved):
    path = saved([["a", "b"], [1.5, 1], ["#DIV/0!", 2], ["#N/A", 3]])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b"#DIV/0!", b"#SPILL!"))
    table = whole(path)
    assert cells(table) == {"a": [1.5, None, None], "b": [1, 2, 3]}
    assert "2 cells with an error read as missing" in table.assumed


def test_percentages_keep_their_stored_value(saved):
    rows = [
        [None, "rate", "fine", "unit", "mixed"],
        [None, 0.12, 1, 12, 0.5],
        [None, 0.3, 0, 30, "7%"],
    ]
    table = whole(saved(rows, formats={"B": "0%", "C": "0.000%", "D": '0"%"', "E": "0%"}))
    assert table.percent == {"rate", "fine"}
    assert cells(table) == {
        "rate": [0.12, 0.3],
        "fine": [1, 0],
        "unit": [12, 30],
        "mixed": ["50%", "7%"],
    }


def test_merged_cells_fill_their_range(saved):
    rows = [
        ["Results of the trial"],
        ["g", "Size", None],
        [None, "long", "wide"],
        ["a", 1, 2],
        [None, 3, None],
        ["b", 5, 6],
        ["Source: our own count"],
    ]
    table = whole(saved(rows, merged=["A1:C1", "A2:A3", "B2:C2", "A4:A5", "B5:C5", "A7:C7"]))
    assert cells(table) == {"g": ["a", "a", "b"], "long": [1, 3, 5], "wide": [2, 3, 6]}
    assert table.place(0) == "row 4"


def test_a_far_cell_is_named_before_the_sheet_is_loaded(saved):
    with pytest.raises(sw.InputError, match="row 1,048,576 and column 16,384"):
        whole(saved([["a", "b"], [1, 2]], XFD1048576="stray"))
