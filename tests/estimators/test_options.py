"""An option takes effect or is refused: in every method, and in a clone."""

import contextlib
import itertools
import re
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
import pytest
from exports import exported
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import get_scorer, log_loss

import slopewise as sw

RANDOM, ROWS = np.random.default_rng(0), 120
TABLE = pd.DataFrame(
    {
        "x": RANDOM.lognormal(size=ROWS),
        "z": RANDOM.normal(size=ROWS),
        "g": RANDOM.choice(list("abcd"), ROWS),
        "k": RANDOM.integers(1, 5, ROWS),
    }
)
AMOUNT = (np.log(TABLE["x"]) + (TABLE["g"] == "b") + RANDOM.normal(size=ROWS)).rename("y")


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ log(x) + z + g + k"},
        {"features": "x"},
        {"ignore": "g"},
        {"categorical": "k"},
        {"reference": {"g": "b"}},
        {"terms": "x^2"},
        {"degree": 2},
        {"order": {"g": list("dcba")}},
        {"weights": "k"},
        {"offset": "z"},
        {"cluster": "k"},
        {"drop_outliers": True},
        {"missing_values": "4"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_clone_refuses_to_lose_an_option(options, tmp_path):
    model = sw.fit(TABLE.assign(y=AMOUNT), folds=0, **options)
    model.save(tmp_path / "m.json")
    for again in (clone(clone(model)), clone(sw.load(tmp_path / "m.json")), model):
        with pytest.raises(sw.InputError, match=f"sw.fit with {next(iter(options))},"):
            again.fit(TABLE, AMOUNT)


@pytest.mark.parametrize(
    ("options", "columns", "arguments"),
    [
        ({"model": "huber", "alpha": 0.1, "folds": 3}, "xzgk", {}),
        ({"text": "g"}, "xzgk", {}),
        ({"absorb": "g"}, "xzgk", {}),
        ({"features": "x,g"}, "xg", {}),
        ({"offset": "z"}, "xgk", {"offset": TABLE["z"]}),
    ],
    ids=lambda x: ",".join(x),
)
def test_a_clone_is_the_same_model(options, columns, arguments):
    model, X = sw.fit(TABLE.assign(y=AMOUNT), **{"folds": 0} | options), TABLE[list(columns)]
    twin = clone(model).fit(X, AMOUNT, **arguments)
    assert_allclose(twin.predict(X, **arguments), model.predict(TABLE), atol=1e-6)


@pytest.mark.parametrize("order", [["low", "mid", "high"], ["low", "high"], [3, 1, 2]], ids=str)
def test_scorers_get_ordered_classes_sorted(order, tmp_path):
    codes = pd.qcut(AMOUNT, len(order), labels=False)
    y, coded = np.array(order)[codes], sw.OrdinalRegression().fit(TABLE, codes)
    sw.OrdinalRegression(order=order).fit(TABLE, y).save(tmp_path / "m.json")
    model, columns = sw.load(tmp_path / "m.json"), np.argsort(order)
    assert model.classes_.tolist() == sorted(order) and list(model.order) == order
    wanted = coded.predict_proba(TABLE)
    assert get_scorer("neg_log_loss")(model, TABLE, y) == pytest.approx(-log_loss(codes, wanted))
    auc = get_scorer("roc_auc" if len(order) == 2 else "roc_auc_ovr")
    assert auc(model, TABLE, y) == pytest.approx(auc(coded, TABLE, codes))
    assert_allclose(model.predict_log_proba(TABLE), np.log(wanted[:, columns]))
    ends = np.array(coded.predict_interval(TABLE))[..., columns]
    assert_allclose(model.predict_interval(TABLE), ends)


def test_scorers_are_warned_of_a_table_s_own_order():
    y = np.where(AMOUNT > 0, "high", "low")
    model = sw.fit(TABLE.assign(y=y), order="y=low<high", folds=0)
    with pytest.warns(sw.SlopewiseWarning, match="sorted order"):
        get_scorer("roc_auc")(model, TABLE, y)


def test_an_array_of_no_dimensions_is_a_value():
    model = sw.fit(TABLE.assign(y=AMOUNT), features="x,g", folds=0)
    row = {"x": np.array(1.5), "g": np.array("b")}
    for given in (row, [row], {name: [value] for name, value in row.items()}):
        assert_allclose(model.predict(given), model.predict({"x": 1.5, "g": "b"}))


DESCENT = sw.GradientDescent(0.1, epochs=3)
GAPPY, CLASS = TABLE.assign(z=TABLE["z"].mask(TABLE.index < 5)), (AMOUNT > 0.3).astype(int)
WEIGHTS = 1.0 + np.arange(ROWS) % 3
# A value for each parameter that is not its default.
VALUES = {
    "alpha": 0.3,
    "l1_ratio": 0.5,
    "scale": "none",
    "fit_intercept": False,
    "flexible": True,
    "link": "cloglog",
    "increasing": "k",
    "decreasing": "x",
    "bounds": (0.2, 0.3),
    "pairs": "x:g",
    "group_lasso": True,
    "random": "g",
    "solver": sw.GradientDescent(0.2, epochs=2),
    "penalty_factor": {"x": 0},
    "cv": 3,
    "cv_rule": "1se",
    "scoring": "auc",
    "errors": "hc3",
    "level": 0.8,
    "weight_kind": "counts",
    "missing": "drop",
    "text": "g",
    "absorb": "g",
    "class_weight": {1: 3},
    "positive": 0,
    "threshold": 0.3,
    "firth": True,
}


def summarised(model):
    return model.summary().to_dict(), model.coef_


def cost(model):
    size = len(clone(model).fit(GAPPY, CLASS).terms_)
    return model.cost(GAPPY, CLASS, np.full(size, 0.1), 0, sample_weight=WEIGHTS)


METHODS = {
    "fit": lambda model: summarised(model.fit(GAPPY, CLASS, WEIGHTS)),
    "partial_fit": lambda model: summarised(model.partial_fit(GAPPY, CLASS, [0, 1], WEIGHTS)),
    "path": lambda model: model.path(GAPPY, CLASS, WEIGHTS, alphas=[0.1]).coefs,
    "cost": cost,
}
SHAPES = ("increasing", "decreasing", "bounds")
# Each method, beside the options that choose its way of fitting; and the parameters that have no
# bearing on its answer, as a scale has none on an optimum without a penalty.
SETTINGS = [
    ("fit", {"alpha": 0}, {"scale"}),
    ("fit", {"alpha": 0.1}, set()),
    ("fit", {"solver": DESCENT}, set()),
    ("fit", {"flexible": True}, {"level"}),  # which is that of its figures' bands
    ("partial_fit", {"solver": DESCENT}, set()),
    ("path", {}, {"alpha", "threshold", "weight_kind"}),
    ("cost", {"alpha": 0.1}, {"solver", "threshold", "positive", "weight_kind", *SHAPES}),
]


def test_each_parameter_has_a_value_to_try():
    assert {*VALUES, "warm_start", "device"} == set(sw.LogisticRegression().get_params())


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize(
    ("method", "beside", "moot"),
    SETTINGS,
    ids=lambda x: x if isinstance(x, str) else ",".join(sorted(x)),
)
def test_a_parameter_takes_effect_or_is_refused(method, beside, moot):
    usual, idle = repr(METHODS[method](sw.LogisticRegression(**beside))), set()
    for name, value in VALUES.items():
        try:
            if repr(METHODS[method](sw.LogisticRegression(**beside | {name: value}))) == usual:
                idle.add(name)
        except sw.InputError as error:
            words = {"solver": "solver|descent", "missing": "value", "random": "mixed"}
            assert re.search(words.get(name, name), str(error), re.I), name
    assert idle - set(beside) == moot


KEYWORDS = {
    "sample_weight": WEIGHTS,
    "offset": TABLE["z"] * 3,
    "exposure": WEIGHTS,
    "trials": WEIGHTS + 1,
    "level": 0.5,
    "kind": "prediction",
    "at": {"x": 1},
    "by": "g",
    "first_index": 1,
    "sheet": "a",
    "separator": ";",
    "dialect": "sqlite",
    "table": "other",
    "keep": "x",
    "input_type": "float32",
    "y": CLASS,
}


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize(
    "model",
    [
        sw.LinearRegression(),
        sw.LinearRegression(0.1),
        sw.LogisticRegression(),
        sw.PoissonRegression(),
    ],
    ids=repr,
)
def test_a_method_s_keyword_takes_effect_or_is_refused(model):
    model.fit(TABLE, CLASS)
    calls = {
        **{
            x: partial(getattr(model, x), TABLE) for x in ("predict", "predict_interval", "explain")
        },
        **{x: partial(getattr(model, x), TABLE, CLASS) for x in ("score", "evaluate", "cost")},
        "gradient": partial(model.gradient, TABLE, CLASS),
        "margins": lambda **given: model.margins(TABLE, **given).to_dict(),
        "diagnostics": lambda **given: model.diagnostics(TABLE, CLASS, **given).to_dict(),
        "summary": lambda **given: model.summary(**given).to_dict(),
        **{to: partial(exported, model, to) for to in ("sql", "onnx")},
    }
    answers = defaultdict(dict)
    for (method, call), keyword in itertools.product(calls.items(), [None, *KEYWORDS]):
        with contextlib.suppress(sw.InputError, TypeError):
            answers[method][keyword] = repr(call(**{keyword: KEYWORDS[keyword]} if keyword else {}))
    idle = [(x, y) for x, own in answers.items() for y in own if y and own[y] == own.get(None)]
    assert idle == [] and len(answers) >= 9
    for name in ("y", "sheet"):
        with pytest.raises(sw.InputError, match=name):
            model.report(**{name: KEYWORDS[name]})


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: sw.LinearRegression(0.1).fit(TABLE, AMOUNT, groups=TABLE["g"]), "groups"),
        (lambda: sw.LinearRegression(0.1, errors="classic").fit(TABLE, AMOUNT), "classic"),
        (lambda: sw.LinearRegression().path(TABLE, AMOUNT, alphas=[1], smallest=0.1), "smallest"),
        (lambda: sw.LogisticRegression(firth=True).cost([1, 2], [0, 1], 1, 0), "firth"),
        (lambda: sw.fit(TABLE, cv=3), "cv"),
    ],
)
def test_an_option_that_could_do_nothing_is_refused(call, name):
    with pytest.raises(sw.InputError, match=name):
        call()


def test_a_list_that_is_given_twice_has_the_items_of_both(cli):
    TABLE.assign(y=AMOUNT).to_csv("t.csv", index=False)
    fitted = cli("fit", "t.csv", "--ignore", "g", "--ignore", "k", "--folds", 0, "--json").json
    assert [row["term"] for row in fitted["coefficients"]] == ["intercept", "x", "z"]


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize("options", [{"firth": True}, {"solver": DESCENT}], ids=",".join)
def test_absorbed_levels_are_unlisted_ones_where_no_solver_eliminates_them(options):
    plain, found = (
        sw.LogisticRegression(absorb=x, **options).fit(TABLE, CLASS) for x in (None, "g")
    )
    assert_allclose(found.predict_proba(TABLE), plain.predict_proba(TABLE), atol=1e-12)
    assert "g=b" in str(plain.summary()) and "g=b" not in str(found.summary())
