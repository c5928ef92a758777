"""What is no table, or not only rows of data, is refused by name and never fitted in silence."""

import datetime as dt
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from routes import by_every_route, in_parts, whole
from support import notes

import slopewise as sw

X, NOISE = np.random.default_rng(0).normal(size=(2, 80))
FRAME = pd.DataFrame({"x": X, "y": X + NOISE})


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (FRAME.to_html(), "HTML"),
        (f"<!-- saved -->\n<html>{FRAME.to_html()}</html>".encode("utf-16"), "HTML"),
        (FRAME.to_xml(parser="etree"), "XML"),
        ("<rows>\n<row x='1' y='2'/>\n<row x='3' y='4'/>\n", "XML"),
        ("%PDF-1.4\n1 0 obj\n2 0 obj\n", "PDF"),
        ("% a, b\n\n@RELATION r\n@attribute x real\n@data\n1,2\n", "ARFF"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 12\n", "Git LFS"),
        (pickle.dumps([1, 2]), "pickle"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_another_format_is_named(content, name, saved):
    for read in (whole, in_parts):
        with pytest.raises(sw.InputError, match=f"This is .*{name}"):
            read(saved(content))


@pytest.mark.parametrize("header", ["<DATE>\t<OPEN>", "<5 kg\t>9 kg", "% fat\t@home", "ORC\tX"])
def test_a_header_that_only_starts_like_one(header, saved):
    assert list(whole(saved(f"{header}\n1\t2\n3\t4\n")).columns) == header.split("\t")


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_not_its_files(log, name, tmp_path):
    for path in (tmp_path / log, part := tmp_path / "k=1" / "a.parquet"):
        path.parent.mkdir()
        FRAME.to_parquet(path)
    for path in (tmp_path, part.parent, tmp_path / "*" / "*.parquet"):
        with pytest.raises(sw.InputError, match=name):
            whole(path)
    assert whole(part).rows == 80


def test_nothing_in_a_folder_is_passed_over_in_silence(tmp_path):
    for name in ("a.csv", "b.tab", "c.json", "_temporary/d.csv", "more/e.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        FRAME.to_csv(tmp_path / name, index=False)
    with pytest.raises(sw.InputError, match="further down, in 'more'"):
        whole(tmp_path)
    assert whole(tmp_path / "**" / "*.csv").rows == 160
    (tmp_path / "more" / "e.csv").unlink()
    said = notes(sw.fit(tmp_path, folds=0), "reading")
    assert "160 rows" in said and "passed over 'c.json'" in said


def report(label, is_above=False):
    rows = []
    for at in range(0, 80, 8):
        run = FRAME[at : at + 8].add(9).round(2)
        total = [[label.format(at), *run.sum().round(1)]]
        items = [[f"item {row % 5}", *values] for row, *values in run.itertuples()]
        rows += total + items if is_above else items + total
    return pd.DataFrame(rows, columns=["what", "x", "y"])


@pytest.mark.parametrize("label", ["Subtotal", "Zone {} Total", "Total for zone {}:", "소계"])
@pytest.mark.parametrize(
    ("suffix", "is_above"), [("csv", False), ("csv", True), ("parquet", False)]
)
def test_subtotals_are_refused_or_skipped(label, suffix, is_above, tmp_path):
    getattr(report(label, is_above), f"to_{suffix}")(path := tmp_path / "t", index=False)
    for read in (whole, in_parts):
        with pytest.raises(sw.InputError, match=r"is a total of other rows.*--skip-bad-rows"):
            read(path)
    with pytest.warns(sw.SlopewiseWarning, match="Skipped"):
        model = sw.fit(path, "y ~ x", skip_bad_rows=True, folds=0)
    assert_allclose(model.coef_, np.polyfit(*FRAME.add(9).round(2).T.to_numpy(), 1)[:1])


def test_a_label_that_the_figures_do_not_bear_out(saved):
    def fit(label):
        frame = FRAME.assign(g=np.resize(["Esso", label, "Shell", "BP"], 80))
        return sw.fit(saved(frame.to_csv(index=False)), "y", folds=0)

    assert "g=Total fat" in fit("Total fat").terms_
    with pytest.warns(sw.SlopewiseWarning, match="labelled 'Total' are fitted"):
        assert "g=Total" in fit("Total").terms_


@pytest.mark.parametrize("last", ["7 8 provisional", "7 NA to be checked", "New York 7 8"])
def test_a_last_line_with_figures_is_no_footnote(last, saved):
    text = FRAME.to_csv(index=False, sep=" ")
    for read in (whole, in_parts):
        with pytest.raises(sw.InputError, match="Line 82"):
            read(saved(f"{text}{last}\n"))


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("rule", ["---", "==========", "* * *"])
def test_footnotes_under_a_rule(separator, rule, saved):
    text = FRAME.assign(z=1).to_csv(index=False, sep=separator)
    footnotes = f"{rule}\nSource: a survey of 2024\n{rule}\nAll figures are rounded.\n"
    if separator == " ":
        footnotes = footnotes.replace("* * *", "***")
    assert by_every_route(saved(text + footnotes)).rows == 80


@pytest.mark.parametrize("form", ["{:.0f}**", "{:.1f}†", "{:.0f} (p)", "{:.1f}e", "<{:.1f}"])
@pytest.mark.parametrize("marked", [1, 3])
def test_numbers_with_marks_are_no_labels(form, marked):
    cells = [(form if at % 4 < marked else "{:.0f}").format(x) for at, x in enumerate(50 + 9 * X)]
    with pytest.raises(sw.InputError, match=r"column 'v'"):
        sw.fit({"v": cells, "y": NOISE}, "y")


@pytest.mark.parametrize("start", ['{"rows": [', '{"n": {"a": 1},\n"rows":\n[', '{"rows":[\n'])
@pytest.mark.parametrize("between", [",\n", "\n,"])
def test_a_json_document_whatever_its_line_breaks(start, between, saved):
    records = between.join(map(json.dumps, FRAME.to_dict("records")))
    assert by_every_route(saved(f"{start}{records}]}}\n")).rows == 80


@pytest.mark.parametrize("never", ["9999-12-31 23:59:59", "0001-01-01", "1900-01-01", "2099-12-31"])
@pytest.mark.parametrize("spell", [str, dt.datetime.fromisoformat])
def test_a_date_that_means_never(never, spell):
    days = [str(dt.date(2024, 1, 1) + dt.timedelta(day)) for day in range(78)]
    data = {"end": list(map(spell, [never, never, *days])), "y": np.arange(80) / 9 + NOISE}
    with pytest.warns(sw.SlopewiseWarning, match=f"--missing-values {never[:10]}"):
        sw.fit(data, "y", folds=0)
    model = sw.fit(data, "y", folds=0, missing_values=never[:10], missing="drop")
    assert_allclose(model.coef_, np.polyfit(np.arange(78), data["y"][2:], 1)[:1])


@pytest.mark.parametrize("names", [["<b>x", "</svg>y"], ["<i>x</i>", "<i>y</i>"], ["<id>", "<y/>"]])
def test_names_that_look_like_tags_are_no_xml(names, saved):
    assert list(whole(saved(FRAME.to_csv(index=False, header=names))).columns) == names


def test_a_garbled_name_points_to_the_encoding(saved):
    model = sw.fit(FRAME.set_axis(["GrцЯe", "y"], axis=1), "y", folds=0)
    path = saved(FRAME.to_csv(index=False, header=["Größe", "y"]).encode("cp1252"))
    with pytest.raises(sw.InputError, match="--encoding"):
        model.predict(path, encoding="cp1252")
    assert_allclose(model.predict(path, encoding="cp1251"), model.predict({"GrцЯe": FRAME.x}))
