"""A file as people save it gives the table that was meant, or a message that names the cause."""

import csv
import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import PENGUINS

import slopewise as sw
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.read import read_file
from slopewise.data.reading.values.column_types import Typist
from slopewise.support.labels import tidy
from slopewise.terms.columns import Labels


def read(content, **options):
    """Each column as a list, with None for missing."""
    options = ReadOptions(**options)
    table = read_file(content.encode() if isinstance(content, str) else content, options)
    typist, columns = Typist(table, options), {}
    for name in table.columns:
        column = typist.infer(name)
        if isinstance(column, Labels):
            columns[name] = [
                None if code < 0 else tidy(column.labels[code]) for code in column.codes
            ]
        else:
            columns[name] = [None if np.isnan(x) else x for x in column.values.tolist()]
    return columns


def random_file(seed):
    generator = np.random.default_rng(seed)

    def pick(*choices):
        return choices[generator.integers(len(choices))]

    separator, encoding = (
        pick(",", ";", "\t", "|", " "),
        pick("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp949"),
    )
    mark, grouped, sign = pick(".", ","), pick(True, False), pick("{}", "{}", "${}", "{}%")
    absent = pick("NA", "?", "n/a", "NULL", "#N/A", *([] if separator == " " else [""]))
    words = {
        "cp1252": ["Köln", "São Paulo", "Zürich"],
        "cp949": ["서울특별시", "부산 광역시", "대구"],
    }.get(encoding, ["é", "한"])
    words = [*words, 'say "hi"', "a, b; c"]
    rows, table = int(generator.integers(25, 60)), {}
    for number in range(generator.integers(2, 6)):
        kind = "real" if number == 1 else pick("real", "whole", "word")
        values = {
            "real": (generator.standard_normal(rows) * 10 ** generator.integers(4))
            .round(2)
            .tolist(),
            "whole": generator.integers(0, 50_000, rows).tolist(),
            "word": [words[at] for at in generator.integers(len(words), size=rows)],
        }[kind]
        table[f"{words[0]} {number}"] = [
            None if number != 1 and generator.random() < 0.1 else x for x in values
        ]

    def spell(value):
        if value is None or isinstance(value, str):
            return absent if value is None else value
        text = format(value, "," * grouped + (".2f" if isinstance(value, float) else "d"))
        return sign.format(text.translate(str.maketrans(".,", ",.")) if mark == "," else text)

    header, blank = list(table), [""] * len(table)
    lines = [
        header,
        *([spell(value) for value in row] for row in zip(*table.values(), strict=True)),
    ]
    if separator != " " and pick(True, False):
        lines = [[f" {cell} " for cell in line] for line in lines]
    if pick(True, False, False):
        lines.insert(10, lines[0])
    if pick(True, False, False):
        lines.insert(5, [] if separator == " " else blank)
    if pick(True, False, False):
        lines.append(["Total", *["1"] * (len(table) - 1)])
    if separator != " " and pick(True, False, False):
        lines = [[*line, "", ""] for line in lines]
    end, stream = pick("\n", "\r\n", "\r"), io.StringIO()
    quoting = csv.QUOTE_MINIMAL if separator == " " else pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(stream, delimiter=separator, lineterminator=end, quoting=quoting).writerows(lines)
    top = pick(
        "",
        f"Results{end}{end}",
        f'# a comment, with "a stray quote{end}',
        f"Survey of 2024{end}Exported: today{end}{end}",
    )
    content = (top + stream.getvalue() + pick("", end, f"{end}Source: our own count{end}")).encode(
        encoding
    )
    given = encoding if encoding.startswith("cp") else None  # guessed in test_encodings.py
    return gzip.compress(content) if pick(True, False, False) else content, given, table


@pytest.mark.parametrize("seed", range(400))
def test_random_tables_in_random_dialects(seed):
    content, encoding, table = random_file(seed)
    assert read(content, encoding=encoding) == table


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1,2\n3,4\n", {"x1": [1, 3], "x2": [2, 4]}),
        ("\ufeff1,2\n3,4", {"x1": [1, 3], "x2": [2, 4]}),
        ("a,\n1,\n2,\n", {"a": [1, 2]}),
        ("a,b\n1,2,\n3,4,\n", {"a": [1, 3], "b": [2, 4]}),
        ("a,b\n1,2,\n3,4\n5,6\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("a\n1,5\n2,25\n", {"a": [1.5, 2.25]}),
        ("city\nNew York\nParis\nNew York\n", {"city": ["New York", "Paris", "New York"]}),
        ("a;b\n1.234;2,5\n12;3\n", {"a": [1234, 12], "b": [2.5, 3]}),
        ('a,b\n"1,395",2\n477,3\n', {"a": [1395, 477], "b": [2, 3]}),
        ("a,b\n1.234,2\n12,3\n", {"a": [1.234, 12], "b": [2, 3]}),
        ("a\tb\n(5)\t\u22122\n3-\t1 234.5\n", {"a": [-5, -3], "b": [-2, 1234.5]}),
        ("#,b\n#N/A,2\n1,3\n# note, here\n4,5\n", {"#": [None, 1, 4], "b": [2, 3, 5]}),
        ("c,b\n#F00,2\n#0F0,3\n#F00,4\n", {"c": ["#F00", "#0F0", "#F00"], "b": [2, 3, 4]}),
        ("a,a\n1,2\n3,4\n", {"a": [1, 3], "a_2": [2, 4]}),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"x1": [1, 2], "a": [5, 7], "b": [6, 8]}),
        ("land,2019,2020\nA,5,6\nA,7,8\n", {"land": ["A", "A"], "2019": [5, 7], "2020": [6, 8]}),
        ("0,1,2\n.5,.6,.7\n.1,.2,.9\n", {"0": [0.5, 0.1], "1": [0.6, 0.2], "2": [0.7, 0.9]}),
        ("sep=;\na;b\n1;2\n", {"a": [1], "b": [2]}),
        ('a, b\n1, "x, y"\n2, z\n', {"a": [1, 2], "b": ["x, y", "z"]}),
        ('a,b\n1,"x\ny"\n2,z\n', {"a": [1, 2], "b": ["x y", "z"]}),
        (
            "home town    n\nNew York     1\nParis        2\n",
            {"home town": ["New York", "Paris"], "n": [1, 2]},
        ),
        (
            "c,n\n Yes,1\nyes ,2\nYES,3\nyes,4\nNone,5\n",
            {"c": ["Yes", "yes", "YES", "yes", "None"], "n": [1, 2, 3, 4, 5]},
        ),
        ("n,c\n1,Total\n2,b\n3,Total\n", {"n": [1, 2, 3], "c": ["Total", "b", "Total"]}),
        ("c,n\nTotal,1\nb,2\nTotal,3\n", {"c": ["Total", "b", "Total"], "n": [1, 2, 3]}),
        ("a,b\n" + "1,2\n" * 5 + "5,10\n6,6\n", {"a": [1] * 5 + [5, 6], "b": [2] * 5 + [10, 6]}),
        ("a,b\n" + "1,2\n" * 5000 + "2.5,3\n", {"a": [1] * 5000 + [2.5], "b": [2] * 5000 + [3]}),
        ("1 1:2 3:4\n-1 2:5\n", {"x1": [2, 0], "x2": [0, 5], "x3": [4, 0], "label": [1, -1]}),
    ],
    ids=lambda value: repr(value)[:40] if isinstance(value, str) else "",
)
def test_forms(text, wanted):
    assert read(text) == wanted


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H.%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y %H:%M",
        "%Y년 %m월 %d일 %H:%M",
    ],
)
def test_dates_become_days(spelling):
    moments = [datetime.datetime(2024, 2, 1, 18), datetime.datetime(1999, 12, 31, 0, 45)]
    text = "when;n\n" + "".join(f"{moment.strftime(spelling)};1\n" for moment in moments)
    assert_allclose(
        read(text)["when"],
        [(m - datetime.datetime(1970, 1, 1)).total_seconds() / 86400 for m in moments],
        rtol=1e-15,
    )


def test_times_and_zones():
    assert read("t,u\n18:30,1970-01-01T09:00+09:00\n6:15 PM,1970-01-01T00:00-06:00\n") == {
        "t": [18.5, 18.25],
        "u": [0, 0.25],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n3\n5,6\n", "Line 3 has 1 value where the table has 2.*column 'b'"),
        ("a,b\n1,2\n5,6\n3", "Line 4 has 1 value"),
        ("a,b\n\n1,2\n3,4,5\n5,6\n", "Line 4 has 3 values.*'5'"),
        ("a,b\n1,2,3\n4,5,6\n", "Line 2 has 3 values"),
        (
            "a,b\n" + "".join(f"{n},{n}\n" for n in range(900)) + "\n1,oops\n2,2\n",
            "Line 903, column 'b': 'oops' is not a number",
        ),
        ("a,b\n1,0\n2,1\n3,yes\n4,0\n", "Line 4, column 'b': 'yes'"),
        ("a,b\n1,inf\n2,3\n", "Line 2, column 'b': 'inf' is not finite"),
        ('a,b\n1,"x, z"\n2,"y\n3,z\n4,x\n', "Line 3 opens a quotation mark"),
        ("a;b\n1,234;1\n5;2\n", "Line 2, column 'a': '1,234' may mean 1234 or 1.234.*--decimal"),
        ("a;b\n1.234;1\n5;2\n", "--decimal"),
        ("a;b\n1,5;1\n2,5;1\n2.5;2\n", "Line 4, column 'a': '2.5'"),
        ("d,n\n01/02/2024,1\n03/04/2024,2\n", "'01/02/2024' may have the day or the month first"),
        (
            "d,n\n2024-01-31,1\n2024-02-30,2\n2024-03-01,3\n",
            "Line 3, column 'd': '2024-02-30' is not a date",
        ),
        ("1.5,abc,2\n1,2,3\n4,5,6\n", "Line 1 may be a header or a row"),
        ("1 1:2\n0 2:x\n1 1:3\n", "Line 2 has '2:x'"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "an image"),
        (b"\x01\x00\x00\x02\x00\n\x00", "not a text file"),
        (gzip.compress(b"a,b\n1,2\n" * 50, mtime=0)[:-9], "gzip"),
        (b"PK\x03\x04 nothing", "workbook"),
        (b"PAR1\0\0 nothing", "Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_damage_and_ambiguity_are_named(text, message):
    with pytest.raises(sw.InputError, match=message):
        read(text)


def test_options_settle_ambiguity():
    assert read("a;b\n1,234;1\n5;2\n", decimal=",")["a"] == [1.234, 5]
    assert read("d,n\n01/02/1970,1\n", date_order="dmy")["d"] == [31]
    assert read("a,b\n-200,x\n-200.0,?!\n1,x\n", missing_values="-200,?!") == {
        "a": [None, None, 1],
        "b": ["x", None, "x"],
    }


def test_a_late_accent_is_decoded():
    text = "a,b\n" + "1,cafe\n" * 50_000 + "2,café crème\n"
    assert {read(text.encode(encoding))["b"][-1] for encoding in ("utf-8", "cp1252")} == {
        "café crème"
    }


def test_workbooks_follow_the_same_rules_and_keep_all_digits():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    rows = [
        [],
        ["A title"],
        [],
        [None, "size", "day", "ok"],
        [None, 1 / 3, datetime.date(1970, 1, 3), True],
        [None, 1.234e-11, None, False],
        [None, "n/a", datetime.datetime(1970, 1, 1, 12), True],
    ]
    for row in rows:
        sheet.append(row)
    book.save(stream := io.BytesIO())
    wanted = {
        "size": [1 / 3, 1.234e-11, None],
        "day": [2, None, 0.5],
        "ok": ["True", "False", "True"],
    }
    assert read(stream.getvalue()) == read(stream.getvalue(), sheet="Data") == wanted
    with pytest.raises(sw.InputError, match="Did you mean 'Data'"):
        read(stream.getvalue(), sheet="Dta")


@pytest.mark.filterwarnings("ignore:Values are missing")
def test_every_container_gives_the_same_model(tmp_path, cli):
    frame = pd.read_csv(PENGUINS)
    frame.to_parquet(tmp_path / "p.parquet")
    frame.to_excel(tmp_path / "p.xlsx", index=False)
    frame.to_csv(tmp_path / "indexed.csv.gz")
    frame.to_csv(tmp_path / "p.tsv", sep="\t", decimal=",", index=False)
    polars = pl.read_csv(PENGUINS, null_values="NA")
    containers = [
        frame,
        frame.astype(object),
        frame.convert_dtypes(),
        frame.to_dict("records"),
        pa.Table.from_pandas(frame),
        polars,
        polars.lazy(),
        polars.cast({"island": pl.Categorical}),
    ]
    wanted = sw.fit(PENGUINS, "body_mass_g", folds=0)
    for data in [*containers, *tmp_path.iterdir()]:
        model = sw.fit(data, "body_mass_g", folds=0)
        assert model.terms_ == wanted.terms_
        assert_array_equal(
            model.predict(
                data,
            ),
            wanted.predict(PENGUINS),
        )
    piped = cli("fit", "-", "--target", "body_mass_g", "--json", stdin=PENGUINS.read_bytes()).json
    assert [entry["estimate"] for entry in piped["coefficients"][1:]] == wanted.coef_.tolist()


def test_neither_pandas_nor_polars_is_needed(python):
    code = f"""
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars", "sklearn"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import slopewise as sw
print(len(sw.fit({str(PENGUINS)!r}, "species").predict({str(PENGUINS)!r})))
"""
    assert python(code) == "344"
