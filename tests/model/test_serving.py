"""One row's own route gives what the general path gives: results, warnings and errors."""

import datetime as dt
import gc
import pickle
import warnings
import weakref
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

import slopewise as sw
from slopewise.estimators import estimator
from slopewise.model.scoring.serving import one_row
from slopewise.terms.text.bags import bag_of
from slopewise.terms.text.one_text import tokens_of
from slopewise.terms.text.strings import from_strings

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
USUAL = ["x", "far", "holes", "colour", "code", "flag"]
MODELS = {
    "linear": {"target": "y", "features": USUAL},
    "logistic": {"target": "two", "features": USUAL, "positive": "no", "threshold": 0.3},
    "softmax": {"target": "three", "features": USUAL, "categorical": ["code"]},
    "ordinal": {"target": "code", "features": ["x", "colour"], "model": "ordinal"},
    "several": {"target": ["y", "size"], "features": USUAL},
    "products": {"target": "y", "features": ["x", *USUAL[2:]], "degree": 2, "terms": ["x:colour"]},
    "flexible": {"target": "y", "features": USUAL, "flexible": True},
    "written": {"target": "log(size) ~ sqrt(x + 3) + spline(holes, 3)*flag + C(code) + I(1/far)"},
    "smooth": {"target": "two ~ smooth(x) + cut(size, c(0, 1, 50)) + colour + offset(log(size))"},
    "exposed": {"target": "code", "features": USUAL[:4], "model": "poisson", "exposure": "size"},
    "offset": {"target": "y", "features": ["x", "colour"], "offset": "size"},
    "absorbed": {"target": "y", "features": ["x"], "absorb": "code"},
    "strict": {"target": "y", "features": ["x", "flag", "region"], "missing": "error"},
    "words": {"target": "y", "features": USUAL, "missing_values": ["blue"]},
    "date": {"target": "y", "features": ["x", "day"]},
    "seasons": {"target": "y", "features": ["x", "day"], "flexible": True},
    "text": {"target": "three", "features": ["x", "region"], "text": ["region"]},
    "tied": {"target": "y ~ x + twin + size + I(size * 0) + colour"},
}
GENERAL_ONLY = {
    "codes": {"target": "y", "features": USUAL, "missing_values": ["2"]},
    "percent": {"target": "y", "features": ["x", "share"]},
    "vector": {"target": "y", "features": ["x", "vector"]},
}
MESSY = [
    *(None, np.nan, pd.NA, "", "NA", "n/a", "?", "(missing)", "none"),
    *(" Red ", "RED", "red.", "blue", "teal", "EMEA", "yes", "2", "2.0", "1,5", "12%", "\ud83d"),
    *(0, 1, 2, -3, 2.0, 0.5, -0.0, 40.0, 1e200, np.inf, 10**400, True, False, Decimal(1)),
    *(np.float32(0.1), np.int64(2), np.bool_(True), np.str_("red"), dt.date(2024, 1, 1)),
    *([1.0], [1, 2], {"a": 1}, b"red"),
]


@cache
def table():
    generator, rows = np.random.default_rng(0), 300
    x, colour = generator.uniform(-2, 2, rows), generator.choice(["red", "green", "blue"], rows)
    y = np.sin(2 * x) * (1 + 3 * (colour == "red")) + generator.normal(0, 0.3, rows)
    columns = {
        "x": x,
        "twin": 2 * x,
        "far": 1.7e9 + generator.normal(0, 100, rows),
        "holes": np.where(generator.random(rows) < 0.1, np.nan, generator.normal(size=rows)),
        "colour": np.where(generator.random(rows) < 0.1, None, colour),
        "region": generator.choice(["NA", "EMEA", "APAC"], rows),
        "code": generator.integers(0, 4, rows),
        "flag": generator.random(rows) < 0.5,
        "size": generator.uniform(0.2, 5, rows),
        "share": np.array([f"{n}%" for n in generator.integers(100, size=rows)]),
        "day": np.datetime64("2024-01-01") + generator.integers(90, size=rows),
        "vector": generator.normal(size=(rows, 3)),
        "y": y,
        "two": np.where(y + generator.logistic(size=rows) > 0, "yes", "no"),
        "three": generator.choice(["a", "b", "c"], rows),
    }
    return {name: values.tolist() for name, values in columns.items()}


def row_at(at, names):
    return {name: table()[name][at] for name in names}


def outcome(method, data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = method(data)
        except sw.SlopewiseError as error:
            found = repr(error)
    return found, [(one.category, str(one.message)) for one in caught]


def assert_routes_agree(model, data, monkeypatch):
    if one_row(model.training_.model, data) is None:
        return False
    for name in ("predict", "predict_proba", "decision_function"):
        if method := getattr(model, name, None):
            quick, said = outcome(method, data)
            with monkeypatch.context() as patch:
                patch.setattr(estimator, "one_row", lambda *_: None)
                general, warned = outcome(method, data)
            assert (said, type(quick)) == (warned, type(general)), (data, general)
            assert (quick.shape, quick.dtype) == (general.shape, general.dtype)
            if quick.dtype.kind == "f":
                assert_allclose(quick, general, rtol=1e-12, atol=1e-13, err_msg=str(data))
            else:
                assert_array_equal(quick, general)
    return True


def forms(row):
    yield from (row, [row], {name: [value] for name, value in row.items()})
    for make in (pd.DataFrame, lambda rows: pd.DataFrame(rows).convert_dtypes(), pl.DataFrame):
        try:
            yield make([row])
        except Exception:  # a value that this library cannot hold
            continue


@pytest.mark.parametrize("name", MODELS)
def test_both_routes_agree(name, monkeypatch, tmp_path):
    sw.fit(table(), folds=0, **MODELS[name]).save(tmp_path / "model.json")
    model, generator = sw.load(tmp_path / "model.json"), np.random.default_rng(1)
    frozen = model.training_.model
    names = list(dict.fromkeys([*frozen.design.inputs, *frozen.schema.offset_columns]))
    clean = [row_at(at, names) for at in range(12)]
    assert sum(assert_routes_agree(model, row, monkeypatch) for row in clean) >= 5
    for column in [*names, "other", MODELS[name]["target"][0]]:
        for at in generator.permutation(len(MESSY))[:7]:
            shapes = list(forms(clean[at % 12] | {column: MESSY[at]}))
            assert_routes_agree(model, shapes[generator.integers(len(shapes))], monkeypatch)


@pytest.mark.parametrize("name", GENERAL_ONLY)
def test_columns_that_need_reading_take_the_general_path(name):
    model = sw.fit(table(), folds=0, **GENERAL_ONLY[name])
    rows = [row_at(at, GENERAL_ONLY[name]["features"]) for at in range(2)]
    assert one_row(model.training_.model, rows[0]) is None
    assert_allclose(model.predict(rows[:1]), model.predict(rows)[:1])


@pytest.mark.parametrize(
    ("name", "change", "warning"),
    [
        ("linear", {"colour": "teal"}, "a level of colour that was not in training ('teal')"),
        (
            "softmax",
            {"code": 7.0, "flag": None},
            "a level of code that was not in training ('7.0')",
        ),
        ("linear", {"x": None}, "missing in x (1 row)"),
        ("linear", {"x": 40, "far": 3}, "outside the training range in x (1 row"),
        ("date", {"day": "1990-01-01"}, "trained on 2024-01-01 to"),
        ("tied", {"x": 1, "twin": -1}, "cannot tell the prediction"),
    ],
)
def test_a_surprising_row_keeps_its_own_route(name, change, warning, monkeypatch):
    model = sw.fit(table(), folds=0, **MODELS[name])
    row = row_at(0, model.training_.model.design.inputs) | change
    assert assert_routes_agree(model, row, monkeypatch)
    assert warning in outcome(model.predict, row)[1][0][1]


DAYS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%y-%m-%d",
    "%a, %d %b %Y",
    "%B %d, %y",
    "%Y%m%d",
    "%Y-%m",
]
CLOCKS = ["", " %H:%M", "T%H:%M:%S.%f", " %I:%M %p", " %H:%M:%SZ", " %H:%M-00:30", "T%H:%M+0530"]


@pytest.mark.parametrize("trained", [*DAYS[:4], DAYS[0] + CLOCKS[1], DAYS[0] + CLOCKS[-1], "%H:%M"])
def test_one_date_is_read_as_a_column_of_it_is(trained, monkeypatch):
    generator = np.random.default_rng(0)
    seconds = generator.uniform(0, 1e8, 400).tolist()
    moments = [dt.datetime(2021, 1, 1) + dt.timedelta(seconds=x) for x in seconds]
    model = sw.fit({"at": [x.strftime(trained) for x in moments], "y": seconds}, "y", folds=0)
    for moment in moments[:4]:
        assert assert_routes_agree(model, {"at": moment.strftime(trained)}, monkeypatch)
    first, zone = moments[0], dt.timezone(dt.timedelta(hours=9))
    typed = [first, first.date(), first.time(), np.datetime64(first), pd.Timestamp(first), pd.NaT]
    typed += [
        first.replace(tzinfo=zone),
        first.replace(tzinfo=dt.UTC),
        20220304,
        44000,
        None,
        np.nan,
    ]
    odd = [
        "2023-02-30",
        "13/13/2022",
        "1-2-22",
        "24:00",
        "25:00",
        "12:05 am",
        "2022년 3월 4일 오후 1:05",
    ]
    shapes = generator.permutation([day + clock for day in DAYS for clock in CLOCKS])[:12]
    for value in [*typed, *odd, *map(dt.datetime.strftime, moments, shapes)]:
        assert_routes_agree(model, {"at": value}, monkeypatch)


@pytest.mark.parametrize("with_runs", [True, False])
def test_one_text_has_the_tokens_of_a_column_of_it(with_runs):
    generator, letters = (
        np.random.default_rng(0),
        list("abAB1  \t\0[].'Σ\u03c3İẞÉe\u0301서울😀\ufe0f\xa0"),
    )
    texts = ["".join(generator.choice(letters, size)) for size in range(60)]
    bag = bag_of(from_strings(texts), with_runs)
    tokens = np.array(bag.tokens.to_pylist(), object)
    for text, holds in zip(texts, bag.holds.toarray(), strict=True):
        found = {token for token in tokens_of(text, with_runs) if "  " not in token}
        assert found == set(tokens[holds]), text


def test_names_are_matched_as_a_table_s_are(monkeypatch):
    model = sw.fit(table(), "y", features=["x", "size"], folds=0)
    assert assert_routes_agree(model, {"SIZE": 2, " x ": 1}, monkeypatch)
    assert assert_routes_agree(model, {"X": 0, "x ": 2, "x": 1, "size": 2}, monkeypatch)
    for row in ({"x": 1}, {"x": 1, "Size": 2, "SIZE": 3}, {0: 1, 1: 2}, {}):
        assert one_row(model.training_.model, row) is None


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, bool])
def test_a_sparse_row_and_a_frame_of_numbers(classes, dtype, monkeypatch):
    X = sparse.random_array((90, 30), density=0.2, format="csr", rng=np.random.default_rng(0)) * 4
    y = np.arange(90) % classes
    model = sw.LogisticRegression(0.1).fit(X, y)
    repeated = sparse.csr_array(([1.0, 2, 1], [7, 2, 7], [0, 3]), shape=(1, 30))
    for row in (X[:1], repeated, sparse.csr_matrix((1, 30))):
        assert assert_routes_agree(model, row.astype(dtype), monkeypatch)
    assert not assert_routes_agree(model, X[:1] * np.nan, monkeypatch)
    frame = pd.DataFrame(X.toarray().astype(np.float32)).add_prefix("v")
    model = sw.LogisticRegression(0.1).fit(frame, y)
    assert assert_routes_agree(model, frame[:1].iloc[:, ::-1], monkeypatch)
    scores = frame[:1].to_numpy(float) @ model.coef_.T + model.intercept_
    wanted = special.softmax(np.c_[0, scores] if classes == 2 else scores)
    assert_allclose(model.predict_proba(frame[:1]), wanted)


def test_a_served_model_still_pickles_and_is_freed():
    model = sw.LinearRegression().fit({"x": [1, 2, 4], "c": list("aab")}, [1, 2, 3])
    assert model.predict({"x": 3, "c": "a"}) == pytest.approx(3)
    assert pickle.loads(pickle.dumps(model)).predict({"x": 3, "c": "a"}) == pytest.approx(3)
    frozen = weakref.ref(model.training_.model)
    del model
    gc.collect()
    assert frozen() is None


def test_a_skewed_column_is_not_outside_its_own_training_range():
    frame = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 999), 100], "z": np.arange(1000) % 7})
    model = sw.LinearRegression().fit(frame, np.sin(np.arange(1000)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(frame.astype(str))
    with pytest.warns(sw.SlopewiseWarning, match="trained on 0 to 100"):
        model.predict({"x": 1000, "z": 1})
