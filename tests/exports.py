"""Run exported models on real engines, with a table typed as each engine would type it."""

import datetime
import decimal
import json
import sqlite3
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import onnx
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from slopewise.data.reading.tables.table import clean_name

DAY = pd.Timedelta(days=1)


def exported(model, to, **options):
    with tempfile.TemporaryDirectory() as folder:
        model.export(Path(folder) / "model", to, **options)
        return (Path(folder) / "model").read_bytes()


def onnx_session(model):
    runtime = pytest.importorskip("onnxruntime", reason="needs onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    return runtime.InferenceSession(model, options)


def answers(model, data):
    """The columns that ``slopewise predict`` writes."""
    outputs = [model.predict(data)]
    return _columns(
        [*outputs, model.predict_proba(data)] if hasattr(model, "classes_") else outputs
    )


def _columns(outputs):
    return [line for output in outputs for line in output.reshape(len(output), -1).T]


def assert_same_answers(found, wanted, tolerance=1e-9):
    for ours, theirs in zip(found, wanted, strict=True):
        if np.asarray(theirs).dtype.kind == "f":
            assert_allclose(np.asarray(ours, float), theirs, rtol=tolerance, atol=tolerance)
        else:
            assert list(ours) == list(theirs)


class Engine:
    def check(self, model, data, wanted=None):
        """``data`` is a dataframe or an Arrow table."""
        table = pa.table(data)
        assert_same_answers(self.run(model, table), wanted or answers(model, table))


class Database(Engine):
    def run(self, model, table):
        self.load(table)
        return self.query(model)

    def query(self, model, **options):
        query = exported(model, "sql", dialect=self.name, **options).decode()
        cursor = self.connection.execute(query)
        return list(zip(*cursor.fetchall(), strict=True))


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _rows(table):
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


class DuckDB(Database):
    name = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute("SET TimeZone = 'Asia/Seoul'")

    def load(self, table, name="data"):
        self.connection.register(name, table)


class SQLite(Database):
    name = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def load(self, table, name="data"):
        name, marks = _quoted(name), ", ".join("?" * table.num_columns)
        self.connection.execute(f"DROP TABLE IF EXISTS {name}")
        self.connection.execute(
            f"CREATE TABLE {name} ({', '.join(map(_quoted, table.schema.names))})"
        )
        rows = [list(map(self._stored, row)) for row in _rows(table)]
        self.connection.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)

    @staticmethod
    def _stored(value):
        if isinstance(value, list):
            return json.dumps([x if x == x else None for x in value])
        if isinstance(value, datetime.date | datetime.time):
            return str(value)
        if isinstance(value, datetime.timedelta):
            return value / DAY
        return float(value) if isinstance(value, decimal.Decimal) else value


class PostgreSQL(Database):
    name = "postgresql"
    _TYPES = (
        (pa.types.is_boolean, "BOOLEAN"),
        (pa.types.is_integer, "BIGINT"),
        (pa.types.is_float32, "REAL"),
        (pa.types.is_floating, "DOUBLE PRECISION"),
        (pa.types.is_decimal, "DECIMAL(20, 4)"),
        (pa.types.is_list, "DOUBLE PRECISION[]"),
        (pa.types.is_date, "DATE"),
        (pa.types.is_binary, "BYTEA"),
        (pa.types.is_time, "TIME"),
        (pa.types.is_duration, "INTERVAL"),
        (lambda kind: getattr(kind, "tz", None), "TIMESTAMPTZ"),
        (pa.types.is_timestamp, "TIMESTAMP"),
    )

    def __init__(self, connection):
        self.connection = connection
        connection.execute("SET TIME ZONE 'Asia/Seoul'")

    def load(self, table, name="data"):
        name = _quoted(name)
        columns = (f"{_quoted(one.name)} {self._type(one.type)}" for one in table.schema)
        self.connection.execute(f"DROP TABLE IF EXISTS {name}")
        self.connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
        with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in _rows(table):
                copy.write_row(row)

    def _type(self, kind):
        return next((name for test, name in self._TYPES if test(kind)), "TEXT")


class Onnx(Engine):
    name = "onnx"

    def run(self, model, table):
        content = exported(model, "onnx")
        onnx.checker.check_model(content, full_check=True)
        session = onnx_session(content)
        columns = {clean_name(name): table[name].to_pylist() for name in table.schema.names}
        feed = {
            one.name: np.array(["" if x is None else str(x) for x in columns[one.name]], object)
            if "string" in one.type
            else self._numbers(columns[one.name], one.shape[1:])
            for one in session.get_inputs()
        }
        return _columns(session.run(None, feed))

    def _numbers(self, cells, shape):
        return np.array([np.full(shape, self._number(cell), float) for cell in cells])

    @staticmethod
    def _number(value):
        """Dates as days since 1970, and times as hours."""
        if isinstance(value, datetime.date):
            return pd.Timestamp(value).timestamp() / 86400
        if isinstance(value, datetime.time):
            return pd.Timedelta(str(value)) / DAY * 24
        return value / DAY if isinstance(value, datetime.timedelta) else value
