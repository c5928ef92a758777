"""An export codes any label as ``predict`` does, or stops; whatever the connection's settings."""

import datetime
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from exports import PostgreSQL, assert_same_answers, exported, onnx_session

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
KINDS = [
    ["male", "New York", "Inc.", "etc..", "o'clock", "a\\b", "50%", "[x]*", "tab\there"],
    ["BB", "Bb", "bb", "M", "m", "NA", "DE", "FR", "Na", "K", "k."],
    ["7", "07", "1.1", "1.10", "-3", "0", "0.1", "100000", "18", "18-25", "2024", "1e5"],
    ["2024-03-01", "2024-03-02 00:00:00", "9:00", "10:30", "13/03/2024"],
    ["Stra\xdfe", "Strasse 1", "\u0130zmir", "izmit", "S\xe3o Paulo", "e\u0301te\u0301", "m\xb2"],
    [
        "\u041c\u043e\u0441\u043a\u0432\u0430",
        "\u039f\u0394\u039f\u03a3",
        "\uc11c\uc6b8",
        "\u6771\u4eac",
    ],
    ["yes", "no"],
    ["1", "0"],
]
OTHERS = ["", "NA", "null", "n/a", "?", "(missing)", "true", "N", "09:00:00", "1.2.3", "\u0667"]
NEW = ["Zanzibar", "12", "Gij\xf3n", "\u0421\u043e\u0447\u0438", "\ubd80\uc0b0", "male nurse"]
SLIPS = [
    str.upper,
    str.lower,
    str.swapcase,
    lambda x: f"  {x}\t",
    lambda x: f"{x}.",
    lambda x: x.removesuffix("."),
    lambda x: x.replace(" ", "\xa0 "),
    lambda x: x.replace("ss", "\xdf"),
    lambda x: f"\ufeff{x[:1]}\u200b{x[1:]}",
    lambda x: f"{x}\u2003",
    lambda x: unicodedata.normalize("NFD", x),
    lambda x: unicodedata.normalize("NFKC", x),
    lambda x: "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in x),
    *(form.format for form in ["0{}", "+{}", "{}.00", "{}0", '="{}"', "{}e+00", "{}T00:00"]),
]


def fitted(labels, **options):
    at = np.arange(20 * len(labels)) % len(labels)
    table = {"x": pa.array(labels).take(at), "y": at**2 + np.random.default_rng(0).random(len(at))}
    return sw.fit(pa.table(table), "y", folds=0, **options)


@cache
def drawn(seed):
    """A model, and other spellings of its labels."""
    random, own = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    labels = random.permutation(own)[: max(2, len(own) - 2)].tolist()
    labels += [""] * (seed % 3 > 0) + [labels[0].upper()] * (seed % 2)
    cells = random.choice([*own, *own, *own, *OTHERS], 40).tolist()
    for _ in range(2):
        cells = [random.choice(SLIPS)(x) if random.random() < 0.7 else x for x in cells]
    return fitted(labels, categorical="x"), labels, cells


def runner(engine, model):
    if engine.name == "onnx":
        session = onnx_session(exported(model, "onnx"))
        return lambda cells: session.run(None, {"x": np.array(cells, object)})[0]
    query = exported(model, "sql", dialect=engine.name).decode()

    def run(cells):
        engine.load(pa.table({"x": cells}))
        return [row[0] for row in engine.connection.execute(query).fetchall()]

    return run


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_a_label_is_coded_as_predict_codes_it_or_is_an_error(seed, engine):
    model, labels, cells = drawn(seed)
    run = runner(engine, model)

    def check(some):
        assert_same_answers([run(some)], [model.predict({"x": some})])

    def stopped(some):
        try:
            check(some)
        except Exception as error:
            assert "x is not spelled as in training" in str(error), some
            halves = some[: len(some) // 2], some[len(some) // 2 :]
            return 1 if len(some) == 1 else sum(map(stopped, halves))
        return 0

    check([*labels, *(f" {x.upper()} " for x in labels), *NEW])
    cells = cells if engine.name in ("sqlite", "onnx") else cells[:8]  # the others plan slowly
    assert stopped(cells) < len(cells)


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgresql"], indirect=True)
def test_sql_forgives_case_spaces_and_a_closing_stop(engine):
    model = fitted(["New York", "\u041c\u0438\u0440", "Inc.", "7"], categorical="x")
    cells = ["nEW \xa0 yORK.", "\u043c\u0418\u0420\t", "inc", "+07.0"]
    assert_same_answers([runner(engine, model)(cells)], [model.predict({"x": cells})])
    assert len(set(model.predict({"x": cells}))) == 4


DAYS = [datetime.date(2024, 3, 1), datetime.date(2024, 1, 3), datetime.date(2023, 12, 25)]
MOMENTS = [datetime.datetime(x.year, x.month, x.day, 9, 30, 15) for x in DAYS]
COLUMNS = {
    "date": DAYS,
    "timestamp": MOMENTS,
    "zoned": [moment.replace(tzinfo=datetime.UTC) for moment in MOMENTS],
    "interval": [datetime.timedelta(hours=hours) for hours in (1, 36, 1000)],
    "backslash": ["a\\", "b\\n'", "c"],
}
SETTINGS = [
    "SET DateStyle = 'SQL, DMY'; SET IntervalStyle = iso_8601",
    "SET DateStyle = 'SQL, MDY'; SET standard_conforming_strings = off",
    "SET DateStyle = 'Postgres, DMY'; SET IntervalStyle = sql_standard",
    "SET DateStyle = German; SET IntervalStyle = postgres_verbose; SET TIME ZONE 'Asia/Kolkata'",
]


@pytest.mark.parametrize("role", ["features", "categorical"])
@pytest.mark.parametrize("name", COLUMNS)
def test_the_connection_s_settings_play_no_part(name, role, postgres):
    model, table = fitted(COLUMNS[name], **{role: "x"}), pa.table({"x": COLUMNS[name]})
    engine = PostgreSQL(postgres)
    engine.load(table)
    for setting in SETTINGS:
        with postgres.transaction(force_rollback=True):
            postgres.execute(setting)
            assert_same_answers(engine.query(model), [model.predict(table)])
