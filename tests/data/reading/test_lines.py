"""No line of a text file is lost or invented, by any route."""

import csv
import gzip
import io

import numpy as np
import pytest
from routes import by_every_route, cells, in_parts, whole

import slopewise as sw
from slopewise.data.reading.sizing import memory_needed
from slopewise.support import limits

ODD = ["# 1 seller", "## deal", "#tag", "#", '"so he said', 'a nail of 5"', '"Yes" she said', "ok"]
ROWS = "".join(f"{n},{n / 2}\n" for n in range(80))


@pytest.mark.parametrize("seed", range(60))
def test_hashes_and_quotation_marks_in_cells_that_are_not_quoted(seed, saved):
    generator = np.random.default_rng(seed)
    separator, rows = "\t,;"[seed % 3], 60
    columns = {
        "name": generator.choice(ODD, rows, p=[0.04] * 7 + [0.72]).tolist(),
        "x": [str(x) for x in generator.integers(100, size=rows)],
        "y": [f"{y:.2f}" for y in generator.normal(size=rows)],
    }
    columns = {
        name: columns[name] for name in ("name x y", "x name y", "y x name")[seed // 20].split()
    }
    lines = [separator.join(row) for row in [list(columns), *zip(*columns.values(), strict=True)]]
    for at in (0, 2, 30, 99):
        lines.insert(at, "# checked by us")
    content = "\n".join(lines).encode()
    table = by_every_route(saved(gzip.compress(content) if seed % 2 else content))
    assert cells(table) == columns
    assert table.skipped["comment line"] == 4


@pytest.mark.parametrize("seed", range(30))
def test_cells_of_several_lines_stay_whole(seed, saved):
    generator = np.random.default_rng(seed)
    texts = ["one\ntwo", "Dear Ann,\nthanks, bye", "a\n# b\n\nc", 'say "hi"\nthen go', "plain"]
    columns = {"n": [str(n) for n in range(50)], "text": ["plain"] * 50}
    columns["text"][1:] = generator.choice([texts[seed % 4], "plain"], 49).tolist()
    columns = dict(reversed(columns.items())) if seed % 3 else columns
    csv.writer(stream := io.StringIO()).writerows(
        [list(columns), *zip(*columns.values(), strict=True)]
    )
    assert cells(by_every_route(saved(stream.getvalue()))) == columns


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("id,n\n# 1,5\n# 2,6\n", {"id": ["# 1", "# 2"], "n": ["5", "6"]}),
        (
            "# a,1,2\nb,3,4\nc,5,6\n",
            {"x1": ["# a", "b", "c"], "x2": list("135"), "x3": list("246")},
        ),
        ("a,b\n1,2\n# 3,4\n5,6\n", {"a": ["1", "5"], "b": ["2", "6"]}),
        ("a,b\nx,2\n# see, there\ny,6\n", {"a": ["x", "y"], "b": ["2", "6"]}),
        ("a,b\nx,2\n# gap,\ny,6\n", {"a": ["x", "# gap", "y"], "b": ["2", None, "6"]}),
        ("name\nx\n# 1 seller\ny\n", {"name": ["x", "# 1 seller", "y"]}),
        ("n\n1\n# a remark\n2\n", {"n": ["1", "2"]}),
        ("```csv\na,b\n1,2\n```\n", {"a": ["1"], "b": ["2"]}),
    ],
)
def test_a_line_with_a_hash_is_a_row_if_it_fits(text, wanted, saved):
    assert cells(by_every_route(saved(text))) == wanted


@pytest.mark.parametrize(
    "under",
    [
        "cm,kg\n",
        "cm,cm\n",
        ",(thousands)\n",
        "Height of the person,Weight of the person\n",
        "How tall,How heavy\nm,kg\n",
        'Start,End\n"{""ImportId"":""a""}","{""ImportId"":""b""}"\n',
    ],
)
@pytest.mark.parametrize("rows", [ROWS, "1,2\n"], ids=["many", "one"])
def test_rows_under_the_header_belong_to_it(under, rows, saved):
    table = by_every_route(saved(f"x,y\n{under}{rows}"))
    assert cells(table) == cells(whole(saved(f"x,y\n{rows}")))
    assert sum("part of the header" in words for words in table.assumed) == under.count("\n")


@pytest.mark.parametrize("first", ["a,oops,2", "a,oops,wrong", "new,oops,", "new,<5,~7"])
def test_a_damaged_first_row_is_no_part_of_the_header(first, saved):
    with pytest.raises(sw.InputError, match=r"Line 2.*is not a number"):
        sw.fit(saved(f"g,x,y\n{first}\n" + "".join(f"a,{row}\n" for row in ROWS.split())), "x")


def test_a_named_row_of_odd_words_is_no_part_of_the_header(saved):
    rows = "".join(f"p{row},{row}\n".replace(",", "_", 1) for row in ROWS.split())
    assert by_every_route(saved(f"name,x,y\nBob,absent,sick\n{rows}")).rows == 81


def test_a_surveys_choices_name_their_columns(saved):
    rows = "".join(f"{700 + n},Yes,{'Bike' * (n % 2)},Car,,,,No\n" for n in range(20))
    text = f"Id,Cycle?,Own?,,,,,Member\n,Response,Bike,Car,Van,Bus,Boat,Response\n{rows}"
    table = by_every_route(saved(text))
    choices = [f"Own? {choice}" for choice in ("Bike", "Car", "Van", "Bus", "Boat")]
    assert (list(table.columns), table.rows) == (["Id", "Cycle?", *choices, "Member"], 20)


@pytest.mark.parametrize("read", [whole, in_parts])
def test_a_line_has_a_limit(read, saved, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2000)
    with pytest.raises(sw.InputError, match="Line 82 is longer than the limit of 2,000"):
        read(saved(gzip.compress(f"x,y\n{ROWS}{'1,' * 2000}\n{ROWS}".encode())))


def test_a_compressed_file_is_measured_by_what_it_holds(saved, monkeypatch):
    content = ("x,y\n" + ROWS * 3000).encode()
    packed = saved(gzip.compress(content), "t.gz")
    assert memory_needed([packed]) == memory_needed([saved(content)])
    assert "streamed" in sw.fit(packed, "y", memory="3MB", folds=0).result_.notes[0].message
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    monkeypatch.setattr(limits, "UNPACKED_RATIO", 10)
    with pytest.raises(sw.InputError, match="unpacks to more than the limit"):
        whole(packed)
    assert memory_needed([packed]) > 10**15


@pytest.mark.parametrize("quote", ['"', ""])
def test_na_among_labels_does_not_import_pandas(quote, saved, python):
    rows = (f"{g},{n % 7},{n * n % 11}.5\n" for n in range(20) for g in ('"DE"', '"FR"', "NA"))
    saved(("g,x,y\n" + "".join(rows)).replace('"', quote))
    code = "import sys, slopewise as sw; print(sw.fit('t.csv').terms_[1], 'pandas' in sys.modules)"
    assert python(code) == f"g={'(missing)' if quote else 'NA'} False"
