"""A cell is read as the value that was meant, in training and later, or it is refused."""

import datetime as dt
import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import slopewise as sw
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.values.column_types import Typist
from slopewise.data.reading.values.shared_notation import in_agreement, merged, settle
from slopewise.errors import AmbiguityError
from slopewise.support.plain import from_plain, to_plain

EPOCH = dt.date(1970, 1, 1)
MANY = range(50, 90)


def table_of(cells, separator=",", percent=False):
    column = pa.chunked_array([cells if isinstance(cells, pa.Array) else pa.array(cells)])
    shown = frozenset(["v"] if percent else [])
    return Table({"v": column}, len(column), separator=separator, percent=shown)


def typist_of(cells, **options):
    return Typist(cells if isinstance(cells, Table) else table_of(cells), ReadOptions(**options))


def trained(cells):
    """The column, and its notation after a passage through JSON."""
    typist = typist_of(cells)
    column = typist.infer("v")
    saved = json.dumps(to_plain(typist.notations["v"]))
    return column, from_plain(Notation, json.loads(saved))


def later(training, cells):
    column, usual = trained(training)
    return typist_of(cells).read_as("v", column.kind, usual).values


def days(dates):
    return [(date - EPOCH).days for date in dates]


def spelled(dates, form):
    return [date.strftime(form) for date in dates]


def run_of(start, count, step=1):
    return [start + dt.timedelta(step * at) for at in range(count)]


def in_parts(cells, size, kind, usual, separator=","):
    def open_parts():
        for start in range(0, len(cells), size):
            yield typist_of(table_of(cells[start : start + size], separator))

    parts = in_agreement(open_parts, {"v": kind}, {"v": usual})
    return np.concatenate([part.read_as("v", kind, usual).values for part in parts])


def outcome(read, *arguments):
    try:
        return read(*arguments).tolist()
    except sw.InputError as error:
        assert error.column == "v"
        return None


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["50 bhp", "1,200.5 BHP", "0"], [50, 1200.5, 0]),
        (["-3.5°C", "4 °C"], [-3.5, 4]),
        (["10 mg/dL", "20 mg/dL"] * 9, [10, 20] * 9),
        ([f"{at} widgets" for at in MANY] * 3, list(MANY) * 3),
        (["$ (5.00)", "$ -", "$ 3.00"], [-5, 0, 3]),
        (["1 day", "2 days"], [1, 2]),
        (["80 m²", "95 m²"], [80, 95]),
        (["5.5 L/100km", "7 L/100km"], [5.5, 7]),
        (["3명", "12명"], [3, 12]),
        (["$5k", "$7.5K"], [5, 7.5]),
        (["($5)", "-$6", "$-7", "$(8)", "9", "USD 10"], [-5, -6, -7, -8, 9, 10]),
        (["Rs. 1,20,000", "Rs. 50"], [120000, 50]),
        (["5,- €", "6,50 €", "7,00- EUR"], [5, 6.5, -7]),
        (["\uff11\uff12\uff0e\uff15", "\uff0d\uff13", "\u200e4"], [12.5, -3, 4]),
        (["1", ".a", ".z", "2"], [1, np.nan, np.nan, 2]),
        (["007.5", "012.0"] * 9, [7.5, 12] * 9),
        (["01", "02", "24"] * 9, [1, 2, 24] * 9),
    ],
)
def test_spellings_of_numbers(cells, wanted):
    typist = typist_of(cells)
    assert_array_equal(typist.infer("v").values, wanted)
    assert not typist.notes


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "10001", "07030", "94110"],
        ["001", "002", "003"],
        ["02", "031", "051"],
        ["1st", "2nd", "3rd"],
        ["Q1", "Q2"],
        ["2WD", "4WD"],
        ["3G", "4G", "5G"],
        ["1호선", "2호선"],
        ["1.jpg", "2.jpg"],
        ["5k", "2M", "7k"],
        ["10²", "10³"],
        ["1 year", "2 years", "10+ years"],
        [f"{row}{seat}" for row in range(20) for seat in "AB"],
        [".c", ".h"],
    ],
)
def test_labels_that_look_like_numbers(cells):
    assert len(typist_of(cells * 5).infer("v").labels) == len(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "1,3", "2,3"] * 9,
        ["(1)", "(2)"] * 9,
        ["00000", "01500", "12000"] * 9,
        ["3.1", "3.10", "4.0"] * 9,
        [f"{day:03}" for day in range(1, 366)] * 2,
        [f"{amount:06}" for amount in range(7, 9000, 97)],
    ],
)
def test_a_note_asks_about_numbers_that_may_be_codes(cells):
    typist = typist_of(cells)
    assert typist.infer("v").kind == "number"
    assert [(note.kind, note.columns) for note in typist.notes] == [("notation", ("v",))]


@pytest.mark.parametrize(
    "forms",
    [
        ("{} kg", "{} lb"),
        ("${}", "€{}"),
        ("{}k", "{}M"),
        ("{}", "{}k"),
        ("${}", "${}k"),
        ("{}%", "0.{}"),
        ("{} mW", "{} MW"),
    ],
)
def test_differing_units_are_never_one(forms):
    cells = [forms[at % 3 == 0].format(at) for at in MANY]
    with pytest.raises(sw.InputError, match="mixes"):
        typist_of(cells).infer("v")
    typist = typist_of(cells, skip_bad_rows=True)
    assert_array_equal(typist.infer("v").values, [at if at % 3 else np.nan for at in MANY])
    assert len(typist.damaged) == 13


def test_codes_whose_zeros_come_late():
    assert typist_of(["94110"] * 300 + ["02134"] * 5).infer("v").kind == "category"


@pytest.mark.parametrize("kind", ["number", "date", "time"])
@pytest.mark.parametrize("rows", [0, 2])
def test_a_column_without_values(kind, rows):
    assert outcome(in_parts, pa.nulls(2, pa.string()), 1, kind, Notation(unit="%")) is not None
    column = typist_of(pa.nulls(rows, pa.string())).read_as("v", kind, Notation(unit="%"))
    assert column.missing.tolist() == [True] * rows


def test_reading_values_does_not_import_pandas(python):
    code = """
import io, sys, pyarrow.csv
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.values.column_types import Typist
cells = pyarrow.csv.read_csv(io.BytesIO(b"a,b,c,d\\n1.5,$2,13/01/2024,3 kg\\n,?,,4 kg"))
typist = Typist(Table(dict(zip("abcd", cells.columns)), 2), ReadOptions(missing_values="9"))
print(*(typist.infer(name).values[0] for name in "abcd"), "pandas" in sys.modules)
"""
    assert python(code) == "1.5 2.0 19735.0 3.0 False"


def test_unusable_columns_say_their_kind():
    assert typist_of([f"text {at}" for at in MANY]).infer("v").kind == "identifier"
    assert typist_of([{"a": 1}, {"a": 2}]).infer("v").kind == "type"


PERCENTS, FRACTIONS = [f"{at}%" for at in MANY], [at / 100 for at in MANY]
STAMPS = pa.array([dt.datetime(2024, 1, 5, 9)])


@pytest.mark.parametrize(
    ("training", "cells", "wanted"),
    [
        (PERCENTS, ["12", "0.5"], [12, 0.5]),
        (PERCENTS, ["0.12"], None),
        (PERCENTS, table_of([0.12], percent=True), [12]),
        (FRACTIONS, ["12%"], [0.12]),
        (FRACTIONS, ["0.5%"], None),
        (table_of(FRACTIONS, percent=True), ["12%"], [0.12]),
        (table_of(FRACTIONS, percent=True), ["0.12"], [0.12]),
        (table_of(FRACTIONS, percent=True), ["12"], None),
        (list(MANY), ["12%"], [12]),
        (["5 kg"], ["7 KG"], [7]),
        (["5 kg"], [7], [7]),
        (["5 kg"], ["7 lb"], None),
        (["5"], ["7 lb"], None),
        (["5k"], [7000], None),
        (["€5"], ["7 EUR"], [7]),
        (["€5"], ["$7"], None),
        (table_of(["900,5"], ";"), table_of(["1.250"], ";"), [1250]),
        (table_of(["1,5"], ";"), table_of(["1.250"], ";"), None),
        (table_of(["1,5"], ";"), ["1.250"], None),
        (table_of(["1,5"], ";"), ["1.25"], [1.25]),
        (["1.5"], table_of(["1,250"], ";"), None),
        ([0, 1], ["yes", "No", "TRUE", "0"], [1, 0, 1, 0]),
        ([0, 1], [True, False], [1, 0]),
        ([0, 5], ["yes"], None),
        ([0, 5], [True], None),
        ([1.6e9], STAMPS, None),
        ([1.6e9], ["2024-01-05"], None),
        ([dt.timedelta(2)], STAMPS, None),
        ([2.5], [dt.timedelta(2)], None),
        (STAMPS, [19000], None),
        (STAMPS, [dt.time(9)], None),
        (STAMPS, ["09:00"], None),
        (STAMPS, [np.nan], [np.nan]),
        (STAMPS, ["1970-01-01T09:00+09:00"], None),
        (STAMPS, pa.array([EPOCH]).dictionary_encode(), [0]),
        (["09:00"], STAMPS, None),
        (["09:00"], [dt.time(9, 30)], [9.5]),
        (["13/01/1970"], ["01/02/1970"], [31]),
        (["13/01/1970"], ["01/02/1970", "01/13/1970"], [1, 12]),
        (["01/01/1970"], ["01/02/1970"], None),
        (["13/01/2024"], ["24-01-05"], None),
    ],
)
def test_a_later_file_has_the_same_meaning_or_is_refused(training, cells, wanted):
    assert_array_equal(outcome(later, training, cells), wanted)


def test_a_model_that_knows_no_notation_reads_cells_as_they_stand():
    for cells, wanted in [(["12%"], 12), (table_of([0.12], percent=True), 0.12), (["$5"], 5)]:
        assert typist_of(cells).read_as("v", "number", Notation()).values == [wanted]


def test_a_linear_model_of_yes_and_no():
    model = sw.fit({"x": [0, 0, 1, 1], "y": ["no", "yes", "yes", "yes"]}, model="linear", folds=0)
    assert_allclose(model.predict({"x": ["false", "true"]}), [0.5, 1])


@pytest.mark.parametrize(
    ("cells", "given"),
    [
        (pa.array([-99.9, 1], pa.float32()), "-99.9"),
        ([-99, 1], "-99.0"),
        (["-99,90", "1,5"], "-99.9"),
        (["-99 kg", "1 kg"], "-99"),
        ([dt.date(9999, 12, 31), EPOCH], "9999-12-31"),
        ([dt.date(9999, 12, 31), EPOCH], "31/12/9999"),
        (["1900-01-01 00:00", "2024-01-01 09:00"], "1900-01-01"),
        ([dt.time(23, 59), dt.time(1)], "23:59"),
    ],
)
def test_missing_values_are_matched_by_value(cells, given):
    assert typist_of(cells, missing_values=[given, "0"]).infer("v").missing.tolist() == [1, 0]


@pytest.mark.parametrize("form", ["%y-%m-%d", "%d/%m/%y", "%m/%d/%y", "%y.%m.%d", "%d.%m.%y"])
def test_a_few_months_of_days_show_where_the_year_is(form):
    dates = run_of(dt.date(2024, 1, 1), 90)
    assert trained(spelled(dates, form))[0].values.tolist() == days(dates)


def test_times_with_dots_are_no_dates():
    assert trained(["18.00.00", "06.30.00", "10.06.00"])[0].values.tolist() == [18, 6.5, 10.1]


def test_a_monthly_series_with_the_year_first_needs_its_order():
    dates = [dt.date(year, month, 1) for year in range(2005, 2024) for month in range(1, 13)]
    cells = spelled(dates, "%y-%m-%d")
    with pytest.raises(AmbiguityError, match="--date-order ymd"):
        trained(cells)
    assert typist_of(cells, date_order="ymd").infer("v").values.tolist() == days(dates)


def test_random_dates_are_right_or_refused_whole_or_in_parts():
    forms = ["%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d %b %Y"]
    generator, read = np.random.default_rng(0), 0
    for _ in range(40):
        start = dt.date(2000, 1, 1) + dt.timedelta(int(generator.integers(9000)))
        dates = run_of(start, generator.integers(40, 120), int(generator.choice([1, 3, 7])))
        first, second = generator.choice(forms, 2)
        column, usual = None, Notation()
        try:
            column, usual = trained(spelled(dates, first))
            assert column.values.tolist() == days(dates)
        except AmbiguityError:
            assert "%y" in first
        cells = spelled(dates, second)
        whole = outcome(in_parts, cells, len(cells), "date", usual)
        assert whole in (None, days(dates))
        assert outcome(in_parts, cells, 17, "date", usual) == whole
        read += whole is not None
    assert read > 30


def test_random_numbers_are_right_or_refused_whole_or_in_parts():
    generator, read = np.random.default_rng(0), 0

    def write(values, unit):
        separator, mark = [(",", "."), (";", ","), ("\t", "."), ("\t", ",")][generator.integers(4)]
        form = generator.choice([",.2f", ".2f", ".3f"])
        cells = [format(value * 100 if unit == "{}%" else value, form) for value in values]
        marks = str.maketrans(".,", ",." if mark == "," else ".,")
        return [unit.format(cell.translate(marks)) for cell in cells], separator

    for _ in range(150):
        units = [["{}", "{}%"], ["{} kg", "{} lb"], ["${}", "{} €"], ["{}"]][generator.integers(4)]
        size = 1 if "{}%" in units else 10 ** generator.integers(5)
        values, (first, second) = (generator.random(30) * size).round(2), generator.choice(units, 2)
        try:
            column, usual = trained(table_of(*write(values, first)))
        except AmbiguityError:
            continue
        assert_allclose(column.values, values * (100 if first == "{}%" else 1))
        cells, separator = write(values, second)
        whole = outcome(in_parts, cells, 30, "number", usual, separator)
        assert outcome(in_parts, cells, 7, "number", usual, separator) == whole
        if whole is not None:
            assert first == second or "{}%" in units
            assert_allclose(whole, column.values)
            read += 1
    assert read > 80


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("date", ["13/01/2024", "01/13/2024"]),
        ("date", ["01/02/2024", "13/01/2024", "01/13/2024"]),
        ("number", ["1,5", "2.5"]),
        ("number", ["$1", "€2"]),
    ],
)
def test_parts_may_not_contradict_each_other(kind, cells):
    assert outcome(in_parts, cells, 1, kind, Notation()) is None


def test_settling_a_training_file():
    parts = [table_of([cell], ";") for cell in ["7", "1.250", "2,5"]]
    first, second = typist_of(parts[0]), typist_of(parts[1])
    assert not first.is_open("v") and second.is_open("v")
    first.infer("v")
    with pytest.raises(AmbiguityError):
        Typist(parts[1], ReadOptions(), ".", first.notations).numbers("v")
    settled, notations = settle(parts, {"v": None}, {}, ReadOptions()), {}
    for part, wanted in zip(parts, [7, 1250, 2.5], strict=True):
        typist = Typist(part, ReadOptions(), settled=settled)
        assert typist.infer("v").values == [wanted]
        notations = merged(notations, typist.notations)
    assert notations["v"] == trained(replace(table_of(["7", "1.250", "2,5"]), separator=";"))[1]


def test_predicting_a_piped_file_in_parts(tmp_path, cli):
    dates = run_of(dt.date(2024, 1, 1), 90)
    model = sw.fit({"t": spelled(dates, "%d/%m/%Y"), "y": np.arange(90.0)}, folds=0)
    model.save(tmp_path / "m.json")
    rows = "".join(f"{cell},{'x' * 200}\n" * 1500 for cell in spelled(dates[:14], "%m/%d/%Y"))
    done = cli(
        "predict", tmp_path / "m.json", "-", "--memory", "20MB", stdin=f"t,pad\n{rows}".encode()
    )
    assert_allclose(np.array(done.out.split()[1:], float), np.arange(14).repeat(1500), atol=1e-6)
