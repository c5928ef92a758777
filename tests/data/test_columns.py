"""From typed columns to terms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import notes

import slopewise as sw


@pytest.fixture
def frame():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": generator.normal(5, 2, 200),
            "c": generator.choice(list("bac"), 200),
            "d": generator.choice(list("uv"), 200),
        }
    )
    return frame.assign(y=frame.x + 2 * (frame.c == "a") + generator.standard_normal(200))


def least_squares(y, *columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y)[0][1:]


def test_reference_levels(frame):
    assert sw.fit(frame, features="c").terms_ == ["c=b", "c=c"]
    assert sw.fit(frame, features="c", reference={"c": "B "}).terms_ == ["c=a", "c=c"]
    assert sw.fit(frame.astype({"c": pd.CategoricalDtype(list("czab"))}), features="c").terms_ == [
        "c=a",
        "c=b",
    ]
    assert sw.fit(frame, features="c,d", fit_intercept=False).terms_ == ["c=a", "c=b", "c=c", "d=v"]
    assert sw.fit({"n": [10, 2, 9.0, 2], "y": [1.5, 2, 3, 4]}, categorical="n").terms_ == [
        "n=9",
        "n=10",
    ]
    with pytest.raises(sw.InputError, match="no level of 'c' called 'q'"):
        sw.fit(frame, reference={"c": "q"})


def test_missing_values(frame):
    frame.loc[:19, "x"], frame.loc[30:39, "d"], frame.loc[199, "y"] = np.nan, None, np.nan
    model, rows = sw.fit(frame, ignore="c", missing="impute"), frame[:199]
    assert model.terms_ == ["x", "x is missing", "d=v", "d=(missing)"]
    assert_allclose(
        model.coef_,
        least_squares(
            rows.y, rows.x.fillna(rows.x.mean()), rows.x.isna(), rows.d == "v", rows.d.isna()
        ),
    )
    assert "1 row was dropped for having no target" in notes(model, "dropped_rows")
    assert sw.fit(frame, missing="drop").summary().to_dict()["rows"] == 169
    with pytest.raises(sw.InputError, match="Row 1 has no value in column 'x'"):
        sw.fit(frame, missing="error")


def test_powers_and_interactions(frame):
    model = sw.fit(frame, terms="x^2,c:d,x:c")
    x, b, c, v = frame.x, frame.c == "b", frame.c == "c", frame.d == "v"
    assert model.terms_[4:] == ["x^2", "c=b:d=v", "c=c:d=v", "x:c=b", "x:c=c"]
    assert_allclose(
        model.coef_, least_squares(frame.y, x, b, c, v, x**2, b & v, c & v, x * b, x * c)
    )
    shares = frame.c.value_counts(normalize=True)
    known = model.predict({"x": [3] * 3, "c": list(shares.index), "d": ["v"] * 3})
    with pytest.warns(sw.SlopewiseWarning):
        assert_allclose(model.predict({"x": 3, "c": "new", "d": "v"}), known @ shares)
    assert sw.fit(frame.assign(d=v * 1), "y", degree=2).terms_[4:] == ["x^2", "x:d"]


def test_identifiers_are_left_out_until_asked_for(frame):
    frame = frame.assign(
        customer_id=np.random.default_rng(0).permutation(200) + 500,
        index=range(1, 201),
        day=range(1, 201),
        remark=[f"text {n}" for n in range(200)],
        empty=np.nan,
    )
    model = sw.fit(frame, "y")
    assert model.terms_ == ["x", "c=b", "c=c", "d=v", "day"]
    assert all(
        name in notes(model, "left_out") for name in ("customer_id", "index", "remark", "empty")
    )
    assert sw.fit(frame, "y", features="x,customer_id", folds=0).terms_[1] == "customer_id=501"


def test_a_scale_with_a_word_is_a_category():
    assert sw.fit({"kids": ["0", "1", "2", "3+"] * 10, "y": np.arange(40.0)}).terms_ == [
        "kids=1",
        "kids=2",
        "kids=3+",
    ]


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("as_text", [True, False])
def test_a_column_that_gives_the_target_away(frame, classes, as_text):
    frame["y"] = frame.y > 6 if classes else frame.y.round()
    frame["copy"] = "is " + frame.y.astype(str) if as_text else frame.y * 3 + frame.x / 1000
    with pytest.warns(sw.SlopewiseWarning, match="^copy alone gives the target away"):
        sw.fit(frame, "y", model=None if classes else "linear")


def test_outliers_leave_training_but_not_testing(frame):
    clean = sw.fit(frame.drop([3, 7]))
    frame.loc[3, "x"], frame.loc[7, "y"] = 500, frame.y[7] + 9
    model = sw.fit(frame, drop_outliers=True)
    assert_allclose(model.coef_, clean.coef_)
    assert "rows 4 (x 500) and 8 (residual" in notes(model, "outliers")
    assert model.summary().to_dict()["held_out"]["rows"] == 200


def test_estimators_take_dataframes(frame):
    X = frame.drop(columns="y")
    model = sw.LinearRegression().fit(X, frame.y)
    assert_allclose(model.coef_, sw.fit(frame).coef_)
    assert list(model.feature_names_in_) == ["x", "c", "d"]
    assert_allclose(model.predict(X.to_numpy()), model.predict(frame[["d", "y", "c", "x"]]))


def test_one_hot_and_several_target_columns(frame):
    hot = frame[["x"]].join(pd.get_dummies(frame.c, dtype=int))
    assert_allclose(
        sw.fit(hot, ["a", "b", "c"]).predict_proba(hot),
        sw.fit(frame, "c", features="x").predict_proba(frame),
    )
    assert sw.fit(frame, "x,y").predict(frame).shape == (200, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 20}, "products"),
        ({"target": "n", "model": "softmax"}, "classes in 'n'"),
        ({"terms": "a^99"}, "power"),
        ({"terms": "n:m", "categorical": "n,m"}, "product terms"),
    ],
)
def test_limits(options, message):
    numbers = dict(zip("abcdefy", np.random.default_rng(0).random((7, 3000)), strict=True))
    with pytest.raises(sw.InputError, match=message):
        sw.fit({"n": np.arange(3000) * 2, "m": np.arange(3000) * 3} | numbers, **options)
