"""Every format gives the table that was saved, with the types that it declares."""

import bz2
import datetime as dt
import decimal
import gzip
import json
import lzma
import uuid
import zipfile

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from routes import by_every_route, cells, in_parts, whole

import slopewise as sw
from slopewise.data.reading.files import input_files
from slopewise.data.reading.formats.frames import from_frame
from slopewise.data.reading.options import Expectation
from slopewise.data.reading.sizing import memory_needed
from slopewise.support.inputs import is_frame


def random_frame(seed=0, rows=150):
    generator = np.random.default_rng(seed)
    x, g = generator.normal(size=rows).round(3), generator.choice(["a", "b c", "d"], rows)
    y = (x + 5 * (g == "d") + generator.normal(size=rows)).round(3)
    return pd.DataFrame({"g": g, "x": x, "n": generator.integers(99, size=rows), "y": y})


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About this data.")
        archive.writestr("__MACOSX/data/._t.csv", "\0\5")
        archive.writestr("data/t.csv", frame.to_csv(index=False))


def write_stream(frame, path):
    table = pa.table(frame)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=70)


def packed(compress, content=lambda frame: frame.to_csv(index=False).encode()):
    return lambda frame, path: path.write_bytes(compress(content(frame)))


WRITERS = {
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "jsonl.gz": packed(gzip.compress, lambda f: f.to_json(orient="records", lines=True).encode()),
    **{
        f"json {orient}": lambda frame, path, o=orient: frame.to_json(path, orient=o, indent=1)
        for orient in ("records", "columns", "index", "split")
    },
    "json wrapped": lambda f, path: path.write_text(json.dumps({"rows": f.to_dict("records")})),
    "json lists": lambda frame, path: path.write_text(json.dumps(frame.to_dict("list"))),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=70),
    "parquet.gz": packed(gzip.compress, lambda frame: frame.to_parquet()),
    "feather": lambda frame, path: frame.to_feather(path, chunksize=70),
    "feather from polars": lambda frame, path: pl.from_pandas(frame).write_ipc(path),
    "arrow stream": write_stream,
    "stata": lambda frame, path: frame.to_stata(path, write_index=False),
    "stata 118": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "spss": pyreadstat.write_sav,
    "sas": pyreadstat.write_xport,
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
    "zip": write_zip,
    "bz2": packed(bz2.compress),
    "xz": packed(lzma.compress),
    "zstd": packed(lambda data: pa.compress(data, "zstd", asbytes=True)),
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(WRITERS)))
def test_a_format_gives_the_model_of_the_dataframe(seed, name, tmp_path):
    frame, path = random_frame(seed), tmp_path / "table"
    WRITERS[name](frame, path)
    by_every_route(path)
    model, wanted = sw.fit(path, "y", folds=0), sw.fit(frame, "y", folds=0)
    assert model.terms_ == wanted.terms_
    assert_allclose(model.coef_, wanted.coef_, atol=1e-12)
    assert_allclose(wanted.predict(path), wanted.predict(frame), atol=1e-12)


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("jsonl", "sas")])
def test_a_file_that_was_cut_short_is_refused(name, tmp_path):
    WRITERS[name](random_frame(), path := tmp_path / "table")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    for read in (whole, in_parts):
        with pytest.raises(sw.InputError):
            read(path)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("parquet", {"separator": ";"}),
        ("feather", {"encoding": "cp949"}),
        ("jsonl", {"header": False}),
        ("xlsx", {"separator": ";"}),
        ("stata", {"sheet": "1"}),
        ("bz2", {"sheet": "1"}),
    ],
)
def test_an_option_of_another_format_is_refused(name, option, tmp_path):
    WRITERS[name](random_frame(), path := tmp_path / "table")
    for read in (whole, in_parts):
        with pytest.raises(sw.InputError, match=f"{next(iter(option))} does not apply"):
            read(path, **option)


def test_a_zip_of_several_tables_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("train.csv", "a\n1\n")
        archive.writestr("test.csv", "a\n1\n")
    with pytest.raises(sw.InputError, match=r"'train.csv' and 'test.csv'"):
        whole(tmp_path / "t.zip")


def test_json_records_may_nest_differ_and_hold_lists(tmp_path):
    records = [{"at": {"day": "2024-01-31"}, "v": [n, 0.5], "ok": n > 3} for n in range(40)]
    records[-1]["late"] = 1.234
    lines = list(map(json.dumps, records))
    wanted = {
        "at.day": ["2024-01-31"] * 40,
        "v": [[n, 0.5] for n in range(40)],
        "ok": [n > 3 for n in range(40)],
        "late": [None] * 39 + [1.234],
    }
    for text in ("\n".join(lines), "// a remark\n" + "\n".join(lines), json.dumps(records)):
        (tmp_path / "t").write_text(text)
        assert cells(by_every_route(tmp_path / "t")) == wanted


def test_keys_that_are_values_are_refused(tmp_path):
    (tmp_path / "t").write_text("".join(f'{{"seen": {{"u{n}": 1}}}}\n' for n in range(3000)))
    with pytest.raises(sw.InputError, match="3,000 different keys"):
        whole(tmp_path / "t")


@pytest.mark.filterwarnings("ignore:Values lie far")
def test_a_typed_number_among_text_keeps_its_size(tmp_path):
    model = sw.fit({"v": [1.0, 2, 4], "y": [1, 2, 4]}, "y", folds=0)
    values = [1.234] * 60 + ["2,5", 1.5e-7]
    (tmp_path / "t").write_text("\n".join(json.dumps({"v": value}) for value in values))
    assert_allclose(model.predict(tmp_path / "t"), [1.234] * 60 + [2.5, 1.5e-7], atol=1e-12)
    assert_allclose(model.predict({"v": [1.234, "1.000,5"]}), [1.234, 1000.5])


def test_a_damaged_json_line_is_named_or_skipped(tmp_path):
    (path := tmp_path / "t").write_text('{"a": 1}\n' * 90 + '{"a": 2, "a": 3}\n{"a": \n{"a": 4}\n')
    with pytest.raises(sw.InputError, match=r"Line 91.*'a' is given twice"):
        in_parts(path)
    table = by_every_route(path, skip_bad_rows=True)
    assert [damage.place for damage in table.damaged.values()] == ["line 91", "line 92"]


def test_value_labels_are_categories_and_extended_missing_values_are_missing(tmp_path):
    frame = pd.DataFrame({"size": [2, 1, "a", 3], "mood": [1, 2, 3, "b"]})
    labels = {"size": {1: "small", 2: "medium", 3: "large", "a": "refused"}, "mood": {1: "low"}}
    gaps = {"size": ["a"], "mood": ["b"]}
    pyreadstat.write_dta(
        frame, tmp_path / "t", variable_value_labels=labels, missing_user_values=gaps
    )
    table = whole(tmp_path / "t")
    assert cells(table) == {"size": ["medium", "small", None, "large"], "mood": [1, 2, 3, None]}
    assert table.columns["size"].chunk(0).dictionary.to_pylist() == ["small", "medium", "large"]
    assert table.coded["mood"].labels == {1: "low"}


def test_partition_folders_are_columns(tmp_path):
    frame, root = random_frame(), tmp_path / "run=1" / "data [2024]"
    pq.write_to_dataset(pa.table(frame.assign(k=frame.n % 2)), root, partition_cols=["g", "k"])
    (root / "_SUCCESS").touch()
    wanted = sw.fit(frame.assign(k=frame.n % 2)[["g", "k", "x", "n", "y"]], "y", folds=0)
    for path in (root, root / "**" / "*.parquet", root / "**" / "*"):
        assert list(by_every_route(path).columns) == ["g", "k", "x", "n", "y"]
        assert_allclose(sw.fit(path, "y", folds=0).coef_, wanted.coef_)
    one = frame[(frame.g == "b c") & (frame.n % 2 == 1)]
    assert_allclose(wanted.predict(root / "g=b%20c" / "k=1"), wanted.predict(one.assign(k=1)))


def test_a_folder_holds_its_tables_and_not_what_describes_them(tmp_path):
    for name in ("b10.csv", "b9.csv.gz", "README.txt", "about.json", "~$b.xlsx", ".b.csv.crc"):
        (tmp_path / name).touch()
    assert [path.name for path in input_files(tmp_path)] == ["b9.csv.gz", "b10.csv"]


def test_a_stored_index_is_a_column_only_for_a_model_that_needs_it(tmp_path):
    random_frame().set_index("n").to_parquet(tmp_path / "t")
    table = by_every_route(tmp_path / "t")
    assert list(table.columns) == ["g", "x", "y"]
    assert "left out the stored index 'n'" in table.assumed
    assert "n" in in_parts(tmp_path / "t", Expectation(("n", "x"))).columns


def test_parquet_checksums_and_old_timestamps(tmp_path):
    path, days = tmp_path / "t", [dt.datetime(1500, 1, 1), dt.datetime(9999, 12, 31)]
    pq.write_table(
        pa.table({"d": days}), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert cells(by_every_route(path)) == {"d": days}
    options = {"write_page_checksum": True, "compression": "none", "use_dictionary": False}
    pq.write_table(pa.table({"x": [0.0, 1.1, 9.0]}), path, **options)
    path.write_bytes(path.read_bytes().replace(np.float64(1.1).tobytes(), np.float64(2).tobytes()))
    for read in (whole, in_parts, lambda path: in_parts(path, by_name=True)):
        with pytest.raises(sw.InputError, match="Parquet file is damaged"):
            read(path)


def test_long_repeated_values_count_in_a_parquet_files_size(tmp_path):
    pq.write_table(pa.table({"text": ["a" * 10_000] * 100}), tmp_path / "t")
    assert memory_needed([tmp_path / "t"]) > 1_000_000


def test_libsvm_says_its_indices_and_refuses_sets_of_labels(tmp_path):
    (path := tmp_path / "t").write_text("1 0:0 3:4\n0 2:5\n")
    assert whole(path).index_range == (0, 3)
    path.write_text("1,3 1:2 3:4\n2 2:5\n0,1 1:1\n")
    with pytest.raises(sw.InputError, match=r"Line 1 .* multilabel"):
        whole(path)
    assert cells(whole(path, Expectation())) == {"x1": [2, 0, 1], "x2": [0, 5, 0], "x3": [4, 0, 0]}


MONTHS = pd.period_range("2024-01", periods=2, freq="M")
STARTS = [dt.datetime(2024, 1, 1), dt.datetime(2024, 2, 1)]


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (pd.cut([5, -1], [-9, 0, 9]), ["(0, 9]", "(-9, 0]"]),
        (pd.interval_range(0, 2, closed="left"), ["[0, 1)", "[1, 2)"]),
        (MONTHS, STARTS),
        (pd.Series([MONTHS[0], None]), [STARTS[0], None]),
        (pd.Categorical(MONTHS), STARTS),
        (pd.Categorical([1, "a"]), ["1", "a"]),
        (pd.arrays.SparseArray([0.0, 2.5]), [0, 2.5]),
        (np.array([1.5, 2], np.float16), [1.5, 2]),
        (np.array([b"a", b"b"]), ["a", "b"]),
        ([b"\xff", None], ["ff", None]),
        ([uuid.UUID(int=255), None], ["ff".zfill(32), None]),
        ([2**70, 1], [2.0**70, 1]),
        ([decimal.Decimal("1.5"), 2.5], [1.5, 2.5]),
        ([1.234, "NA"], [1.234, None]),
        (pd.Series(["a\ud83d", None], dtype=object), ["a?", None]),
        (["a", pd.NA], ["a", None]),
        (
            [dt.date(2024, 1, 1), dt.datetime(2024, 2, 1, 6)],
            [STARTS[0], dt.datetime(2024, 2, 1, 6)],
        ),
        ([np.array([1.0, 2]), np.array([3.0, 4])], [[1, 2], [3, 4]]),
    ],
    ids=lambda value: "",
)
def test_pandas_columns_of_any_type(values, wanted):
    assert cells(from_frame(pd.DataFrame({"collect": values}))) == {"collect": wanted}


def test_pandas_types_in_parquet_without_pandas_at_hand(tmp_path, python):
    pd.DataFrame({"bin": pd.interval_range(0, 2), "month": MONTHS}).to_parquet(tmp_path / "t")
    code = f"""
import pathlib
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.read import read_file
table = read_file(pathlib.Path({str(tmp_path / "t")!r}), ReadOptions())
print(*(str(column[1])[:10] for column in table.columns.values()))
"""
    assert python(code) == "(1, 2] 2024-02-01"


def test_frames_of_every_library():
    table = pa.table({"schema": [1, 2]})
    wide = pl.DataFrame({"schema": pl.Series([1, 2], dtype=pl.Int128)})
    relation = duckdb.sql("select unnest([1, 2]) as schema")
    for frame in (table, table.to_batches()[0], table.to_pandas(), wide, wide.lazy(), relation):
        assert is_frame(frame)
        assert cells(from_frame(frame)) == {"schema": [1, 2]}
    assert not any(map(is_frame, [wide["schema"], pd.Series([1]), table[0], np.eye(2), [[1]]]))


def test_libsvm_is_read_in_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("slopewise.data.reading.formats.libsvm._BYTES_AT_ONCE", 100)
    text = "".join(f"{n % 2} 3:{n} 1:0.5\n" if n % 5 else "0\n" for n in range(50))
    (tmp_path / "t").write_text(text)
    expected = [[0, 0.5, 0, n] if n % 5 else [0] * 4 for n in range(50)]
    assert whole(tmp_path / "t").sparse.toarray().tolist() == expected
    (tmp_path / "t").write_text(text + "1 2:1 1:1 2:3\n")
    with pytest.raises(sw.InputError, match="Line 51 has index 2 twice"):
        whole(tmp_path / "t")


@pytest.mark.parametrize("name", ["json records", "json.gz", "stata", "xlsx", "libsvm", "jsonl"])
def test_a_file_that_cannot_stream_must_fit_the_memory(name, tmp_path, monkeypatch, cli):
    writers = WRITERS | {
        "json.gz": packed(gzip.compress, lambda f: f.to_json(orient="records").encode()),
        "libsvm": lambda f, path: path.write_text("".join(f"{x} 1:{x * x} 2:7\n" for x in f.x)),
    }
    writers[name](random_frame(rows=2000), tmp_path / "t")
    assert cli("fit", "t", "--folds", "0", "--memory", "100kB", "-o", "m.json").status == 0
    monkeypatch.setattr("slopewise.support.system.memory._LEAST_WHOLE", 0)
    for command in (["fit", "t", "--folds", "0"], ["predict", "m.json", "t"]):
        run = cli(*command, "--memory", "100kB")
        is_refused = "cannot be streamed" in " ".join(run.err.split())
        assert is_refused == (run.status != 0) == (name != "jsonl")


def test_only_the_sheet_that_is_read_must_fit_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("slopewise.support.system.memory._LEAST_WHOLE", 0)
    with pd.ExcelWriter(path := tmp_path / "t.xlsx", engine="openpyxl") as book:
        random_frame(rows=50).to_excel(book, sheet_name="small", index=False)
        random_frame(rows=1000).to_excel(book, sheet_name="large", index=False)
    assert "x" in sw.fit(path, "y", memory="100kB", folds=0).terms_
    with pytest.raises(sw.InputError, match="a workbook, which cannot be streamed"):
        sw.fit(path, "y", memory="100kB", sheet="large")
