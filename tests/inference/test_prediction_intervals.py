"""Prediction intervals hold their share of new rows, in every part of the predictions."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from exports import assert_same_answers
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.formula.api import ols

import slopewise as sw
from slopewise.inference.spreads import is_even

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
TARGETS = {
    "even": lambda size, draw: 5 * size + draw.normal(size=len(size)),
    "growing": lambda size, draw: 5 * size + size * draw.normal(size=len(size)) - 20,
    "curved": lambda size, draw: size**2 + draw.exponential(size=len(size)),
    "costs": lambda size, draw: draw.gamma(2, np.exp(size / 2)),
    "counts": lambda size, draw: draw.negative_binomial(3, 3 / (3 + np.exp(1 + size / 3))),
    "claims": lambda size, draw: (
        (draw.random(len(size)) < size / 20 + 0.2) * draw.gamma(2, 9 * size)
    ),
    "shares": lambda size, draw: draw.beta(size / 2, 1),
}


def table(kind, rows, seed=0):
    draw = np.random.default_rng(seed)
    size, shop = draw.uniform(1, 10, rows), draw.choice(list("abc"), rows).astype(object)
    return pd.DataFrame({"size": size, "shop": shop, "y": TARGETS[kind](size, draw)})


def inside(model, new, level=0.9):
    low, high = model.predict_interval(new, "prediction", level)
    return ((low <= new.y) & (new.y <= high)).to_numpy()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("growing", {}),
        ("growing", {"folds": 3}),
        ("growing", {"alpha": 1.0}),
        ("growing", {"model": "huber"}),
        ("growing", {"absorb": "shop"}),
        ("growing", {"solver": sw.GradientDescent(epochs=30)}),
        ("curved", {}),
        ("curved", {"flexible": True}),
        ("costs", {"model": "gamma"}),
        ("costs", {"target": "log(y) ~ size"}),
        ("counts", {"model": "poisson"}),
        ("claims", {"model": "tweedie"}),
        ("shares", {"model": "binomial"}),
    ],
)
def test_each_fifth_is_covered(kind, options):
    model = sw.fit(table(kind, 3000), **{"target": "y", "folds": 0} | options)
    new = table(kind, 10_000, seed=1)
    fifths = inside(model, new)[np.argsort(model.predict(new))].reshape(5, -1)
    assert_allclose(fifths.mean(axis=1), 0.9, atol=0.05 if kind == "counts" else 0.04)
    assert inside(model, new, 0.99).mean() == pytest.approx(0.99, abs=0.009)  # 3 SD
    levels = (0.1, 0.5, 0.9, 0.99, 0.999999)
    lows, highs = np.stack([model.predict_interval(new, "prediction", x) for x in levels], axis=1)
    assert (np.diff(np.vstack([lows[::-1], highs]), axis=0) >= 0).all()
    assert kind == "growing" or lows.min() >= 0
    assert kind != "shares" or highs.max() <= 1
    assert kind != "counts" or not (np.r_[lows, highs] % 1).any()


@pytest.mark.parametrize(
    ("kind", "model", "truth"),
    [
        ("growing", "linear", lambda size: stats.norm(5 * size - 20, size)),
        ("costs", "gamma", lambda size: stats.gamma(2, scale=np.exp(size / 2))),
    ],
)
def test_bounds_are_the_true_quantiles_beyond_the_training_range_too(kind, model, truth):
    fitted = sw.fit(table(kind, 5000), "y ~ size", model=model, folds=0)
    sizes = np.array([2, 5, 9, 12.0])
    bounds = fitted.predict_interval(pd.DataFrame({"size": sizes}), "prediction", 0.8)
    assert_allclose(truth(sizes).cdf(bounds), [[0.1] * 4, [0.9] * 4], atol=0.05)


def test_even_variance_keeps_the_interval_of_r_and_so_do_classic_errors():
    for kind, options in (
        ("even", {}),
        ("even", {"errors": "auto"}),
        ("growing", {"errors": "classic"}),
    ):
        old, new = table(kind, 300), table(kind, 9, seed=1)
        wanted = ols("y ~ size + shop", old).fit().get_prediction(new).conf_int(obs=True, alpha=0.2)
        model = sw.fit(old, "y", folds=0 if options else 5, **options)
        assert_allclose(model.predict_interval(new, "prediction", 0.8), wanted.T)


@pytest.mark.parametrize("rows", [20, 500])
def test_even_variance_is_seldom_doubted(rows):
    draws = np.random.default_rng(0).normal(size=(300, 2, rows))
    assert np.mean([is_even(*one) for one in draws]) > 0.97


@pytest.mark.parametrize("columns", [1, 30, 150])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.01}, {"alpha": 0.1, "l1_ratio": 0.5}])
def test_without_folds_the_fits_own_rows_do_not_flatter_it(columns, options):
    shares = []
    for seed in range(6):
        draw = np.random.default_rng(seed)
        X = draw.normal(size=(560, columns))
        y = X[:, 1:] @ draw.normal(size=columns - 1) / columns**0.5 + draw.normal(size=560)
        model = sw.LinearRegression(errors=None, **options).fit(X[:60], y[:60])
        low, high = model.predict_interval(X[60:], "prediction", 0.8)
        shares.append(np.mean((low <= y[60:]) & (y[60:] <= high)))
    assert np.mean(shares) == pytest.approx(0.8, abs=0.07)


def test_the_order_of_rows_and_the_targets_unit_change_nothing():
    old, new = table("growing", 400), table("growing", 20, seed=1)
    plain, other = (
        np.array(sw.fit(rows, "y", folds=0).predict_interval(new, "prediction"))
        for rows in (old, old[::-1].assign(y=1e9 * old.y))
    )
    assert_allclose(other / 1e9, plain)


@pytest.mark.parametrize("kind", ["sampling", "counts", "precision"])
def test_weights_keep_their_meaning(kind):
    old, new = table("growing", 2000), table("growing", 5000, seed=1)
    is_noisy = np.arange(2000) % 2 == 0
    old["y"] += is_noisy * 2 * (old.y - 5 * old["size"] + 20)
    old["w"] = np.where(is_noisy, 1, 9) / 9 if kind == "precision" else np.where(is_noisy, 1, 200)
    model = sw.fit(old, "y", weights="w", weight_kind=kind, folds=0)
    assert inside(model, new).mean() == pytest.approx(0.9, abs=0.025)


def test_a_stream_and_a_large_array_learn_them_from_some_rows(tmp_path, monkeypatch):
    old, new = table("growing", 9000), table("growing", 5000, seed=1)
    old.to_csv(tmp_path / "t.csv", index=False)
    streamed = sw.fit(tmp_path / "t.csv", "y", memory="300kB", folds=0)
    monkeypatch.setattr("slopewise.estimators.estimator.LARGE_ROWS", 100)
    bare = sw.LinearRegression().fit(old[["size"]], old.y)
    for model in (streamed, bare):
        assert inside(model, new)[new["size"] > 8].mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("y", [np.zeros(9), np.full(9, 3.0), np.arange(9.0)])
def test_a_target_without_noise_has_bounds_without_width(y):
    X = np.arange(9.0)[:, None]
    model = sw.LinearRegression(errors=None).fit(X, y)
    assert_allclose(model.predict_interval(X, "prediction"), [y, y], atol=1e-9)


def test_what_has_none_is_refused(tmp_path):
    old = table("counts", 60)
    for model, cause in (
        (sw.fit(old, "shop", folds=0), "amounts and counts"),
        (sw.fit(old.assign(n=old.y + 3), "y", trials="n", folds=0), "among trials"),
        (sw.fit(old[:4], "y ~ size", model="poisson", folds=0), "no rows to spare"),
    ):
        with pytest.raises(sw.InputError, match=cause):
            model.predict_interval(old.assign(n=9), "prediction")
        with pytest.raises(sw.InputError, match=cause):
            model.export(tmp_path / "m.sql", "sql", interval=True)
    model = sw.fit(old, "y", folds=0)
    with pytest.raises(sw.InputError, match="only applies to SQL"):
        model.export(tmp_path / "m.onnx", "onnx", interval=True)
    with pytest.raises(sw.InputError, match="Add --interval"):
        model.export(tmp_path / "m.sql", "sql", level=0.9)


def test_the_file_does_not_grow_with_the_rows_and_a_damaged_spread_is_refused(tmp_path):
    path, sizes = tmp_path / "m.json", []
    for rows in (1200, 5000):
        sw.fit(table("growing", rows), "y", folds=0).save(path)
        (spread,) = (plain := json.loads(path.read_text()))["spreads"]
        sizes.append(np.size(spread["multiples"]))
    assert sizes[0] == sizes[1] < 400
    spread["knots"].reverse()
    path.write_text(json.dumps(plain))
    with pytest.raises(sw.ModelFileError, match="spread"):
        sw.load(path)


EXPORTED = {
    "R's": ("even", {}),
    "R's of a log": ("even", {"target": "log(y) ~ size * shop", "errors": "classic"}),
    "flexible": ("growing", {"flexible": True}),
    "counts": ("counts", {"model": "poisson", "exposure": "other"}),
    "shares": ("shares", {"model": "binomial"}),
    "several": ("growing", {"target": ["y", "other"]}),
}


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgresql"], indirect=True)
@pytest.mark.parametrize("name", EXPORTED)
def test_sql_and_the_command_give_the_saved_models_bounds(name, engine, cli):
    kind, options = EXPORTED[name]
    old, new = (table(kind, rows).assign(other=lambda x: 1 + x.index % 3) for rows in (400, 30))
    new.loc[:3, "size"], new.loc[4:5, "shop"] = [np.nan, -5, 14, 30], [None, "unseen"]
    model = sw.fit(old, **{"target": "y", "folds": 0} | options)
    model.save("m.json")
    new.to_parquet("new.parquet")
    cli("predict", "m.json", "new.parquet", "--interval", "--level", 0.8, "-o", "o.parquet")
    wanted = pd.read_parquet("o.parquet").filter(like="prediction")
    bounds = model.predict_interval(new, "prediction", 0.8)
    assert_allclose(wanted.filter(like="_high"), bounds[1].reshape(30, -1))
    engine.load(pa.table(new))
    given = ["--to", "sql", "--dialect", engine.name, "--interval", "--level", 0.8]
    cursor = engine.connection.execute(cli("export", "m.json", *given).out)
    assert [column[0] for column in cursor.description] == list(wanted)
    assert_same_answers(zip(*cursor.fetchall(), strict=True), wanted.to_numpy().T)
