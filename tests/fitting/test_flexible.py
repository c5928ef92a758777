"""Flexible fits: what they find, and that every route and export agrees."""

import json
from functools import cache, reduce

import extensions  # noqa: F401  (registers the family "visits")
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss
from support import shared

import slopewise as sw
from slopewise.api import fit_table
from slopewise.data.reading.sizing import memory_needed
from slopewise.fitting.rows import batches as runs
from slopewise.terms.calendar import DATE_PARTS
from slopewise.terms.sketch import Sketch

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
FEATURES = ["x", "u", "gappy", "town", "flag", "when"]
TARGETS = {"amount": "linear", "won": "logistic", "grade": "softmax", "count": "visits"}


@cache
def table(rows=1200, seed=0):
    generator = np.random.default_rng(seed)
    x, u, gappy = generator.random((3, rows))
    town, flag = generator.integers(4, size=rows), generator.random(rows) < 0.5
    minutes = generator.integers(3 * 365 * 1440, size=rows)
    when = pd.Timestamp("1968-06-01") + pd.to_timedelta(minutes, "min")
    is_gap, is_weekend = gappy < 0.2, when.day_of_week.to_numpy() > 4
    truth = np.sin(6 * x) + 8 * (x - 0.5) * (u - 0.5) + (town - 1.5) * (u - 0.5 + flag - 0.5)
    truth += is_gap * (2 * u - 1) + is_weekend * (2 * x) + np.sin(when.hour.to_numpy() / 4)
    frame = pd.DataFrame({"x": x, "u": u, "gappy": np.where(is_gap, np.nan, gappy)})
    return frame.assign(
        town=np.array(["Oslo", "Bern", "Lima", "Rome"])[town],
        flag=flag,
        when=when,
        truth=truth,
        amount=truth + 0.3 * generator.standard_normal(rows),
        won=2 * truth + generator.logistic(size=rows) > 0,
        grade=np.array(list("abc"))[
            np.digitize(2 * truth + generator.logistic(size=rows), [-1, 2])
        ],
        count=generator.poisson(np.exp(truth / 2 + 1)),
    )


def fit(data, target="amount", **options):
    options = {"features": FEATURES, "folds": 0, "model": TARGETS[target]} | options
    return sw.fit(data, target, flexible=True, **options)


@cache
def fitted(target):
    return fit(table(), target)


def new_rows():
    new = table(40, seed=1)[FEATURES].copy()
    new.loc[0, "town"], new.loc[1:2, "x"], new.loc[3, "when"] = "Kyiv", [-1e9, 1e9], pd.NaT
    new.loc[4:5, "when"] = pd.to_datetime(["2031-01-01", "1970-01-04"])
    return new


def test_curves_dates_and_pairs_are_found():
    model, new = fitted("amount"), table(seed=1)
    assert np.std(model.predict(new) - new.truth) < 0.2
    pairs = {frozenset(name.split(" & ")) for name in model.explain(new) if " & " in name}
    names = {frozenset(x.removeprefix("contribution_") for x in pair) for pair in pairs}
    wanted = [("x", "u"), ("u", "town"), ("town", "flag"), ("x", "when weekday")]
    assert names >= {*map(frozenset, wanted), frozenset(["u", "gappy is missing"])}


@pytest.mark.parametrize("target", TARGETS)
def test_every_family_converges_explains_and_is_saved(target, tmp_path):
    model, new = fitted(target), new_rows()
    assert model.result_.converged and any(" & " in name for name in model.terms_)
    parts = model.explain(new)
    assert {f"contribution_{name}" for name in FEATURES} <= set(parts)
    if target in ("amount", "count"):
        scores = np.log(model.predict(new)) if target == "count" else model.predict(new)
    else:
        scores = model.decision_function(new).reshape(len(new), -1).max(axis=1)
    assert_allclose(sum(parts.values()), scores, atol=1e-9)
    model.save(tmp_path / "m.json")
    assert_array_equal(sw.load(tmp_path / "m.json").predict(new), model.predict(new))


@pytest.mark.parametrize("target", ["amount", "grade"])
def test_exports_agree_with_predict(target, engine):
    engine.check(fitted(target), new_rows())


def test_the_record_has_each_groups_share_and_each_curves_band():
    model = fitted("amount")
    record, parts = model.training_.model.record.shrinkage, model.explain(table())
    variances = np.array([part.var() for name, part in parts.items() if name != "baseline"])
    assert_allclose(record.group_shares, variances / variances.sum(), atol=1e-9)
    assert record.group_edf.sum() == pytest.approx(record.edf - 1)
    curve = model.training_.model.design.terms[0]
    truth = np.sin(6 * np.array(curve.axis.knots)) + 4 / 7 * np.array(curve.axis.knots)
    errors = model.coef_[: curve.size] - (truth - truth @ curve.axis.shares)
    assert 0.3 < np.std((errors / record.std_errors["x"][0])[1:-1]) < 2


def test_a_curve_does_not_run_away():
    rows = table()[:4].iloc[[0] * 4].assign(x=[1.0, 1.1, 1e3, 1e12])
    edge, near, far, farther = fitted("amount").predict(rows)
    assert near == far == farther and abs(far - edge) < 0.3


def test_whole_weights_are_repeated_rows():
    frame = table()[:500].assign(w=np.arange(500) % 3)
    repeated = fit(frame.loc[frame.index.repeat(frame.w)], "won")
    weighted = fit(frame, "won", weights="w")
    assert_allclose(weighted.predict_proba(frame), repeated.predict_proba(frame), atol=1e-7)


def test_an_offset_is_taken_off():
    frame = table()[:400].assign(shifted=lambda rows: rows.amount + rows.truth)
    model = sw.fit(frame, "shifted", features=FEATURES, offset="truth", flexible=True, folds=0)
    assert_allclose(model.predict(frame) - frame.truth, fit(frame).predict(frame), atol=1e-7)


def test_streaming_gives_the_same_model(tmp_path):
    table(6000).to_parquet(path := tmp_path / "t.parquet", row_group_size=1500)
    assert memory_needed([path]) > 1 << 20
    streamed, whole = (fit(path, features=["x", "u"], memory=size) for size in ("1MB", None))
    assert any(" & " in name for name in whole.terms_)
    assert_allclose(streamed.coef_, whole.coef_, atol=1e-7)


def test_dask_gives_the_same_model():
    import dask.dataframe as dd

    model = fit(dd.from_pandas(table(), npartitions=3))
    assert_allclose(model.coef_, fitted("amount").coef_, atol=1e-7)


def test_kernels_and_rows_encoded_anew_give_the_same_model(monkeypatch):
    monkeypatch.setattr(runs, "_RUN_ENTRIES", 20_000)
    monkeypatch.setattr(runs, "_KEPT_ENTRIES", 20_000)
    options = {"target": "amount", "features": FEATURES, "folds": 0, "flexible": True}
    model = fit_table(table(), options, compiled_from=0)[0][0].model
    assert_allclose(model.coef[0], fitted("amount").coef_, atol=1e-7)


@pytest.mark.parametrize("names", [None, ["a", "b"]])
def test_plain_numbers(names, tmp_path):
    X, y = table()[["x", "u"]].to_numpy(), table().amount
    given = X if names is None else pd.DataFrame(X, columns=names)
    model = sw.LinearRegression(flexible=True).fit(given, y)
    wanted = fit(table(), features=["x", "u"]).predict(table())
    assert_allclose(model.predict(given), wanted, atol=1e-9)
    model.save(tmp_path / "m.json")
    assert_allclose(sw.load(tmp_path / "m.json").predict(X), wanted, atol=1e-9)
    assert model.n_features_in_ == 2 and hasattr(model, "feature_names_in_") == bool(names)
    with pytest.raises(sw.InputError, match="NaN"):
        model.predict([[np.nan, 1]])


def test_the_command_judges_it_on_folds(cli):
    table()[["x", "u", "amount"]][:300].to_csv("t.csv", index=False)
    flexible = cli("fit", "t.csv", "--flexible", "--json").json
    assert flexible["held_out"]["r2"] > cli("fit", "t.csv", "--json").json["held_out"]["r2"] + 0.05


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"alpha": 0}, "alpha"),
        ({"alpha": "cv"}, "alpha"),
        ({"solver": sw.GradientDescent()}, "descent"),
        ({"firth": True}, "firth"),
        ({"errors": "hc1"}, "standard errors"),
        ({"fit_intercept": False}, "fit_intercept"),
    ],
)
def test_contradictions_are_refused(options, name):
    with pytest.raises(sw.InputError, match=f"(?i){name}"):
        fit(table(), "won", **options)


def test_sparse_matrices_are_refused():
    with pytest.raises(sw.InputError, match="with a sparse"):
        sw.LinearRegression(flexible=True).fit(sparse.eye_array(5).tocsr(), np.arange(5))


@pytest.mark.parametrize("fault", [{"knots": [0.0]}, {"part": "moon"}, {"shares": []}])
def test_a_damaged_curve_is_refused(fault, tmp_path):
    fitted("amount").save(path := tmp_path / "m.json")
    plain = json.loads(path.read_text())
    plain["design"]["terms"][0]["axis"] |= fault
    path.write_text(json.dumps(plain))
    with pytest.raises(sw.ModelFileError, match="damaged"):
        sw.load(path)


def test_a_pair_with_other_levels_than_its_column_is_refused(tmp_path):
    fitted("amount").save(path := tmp_path / "m.json")
    path.write_text(path.read_text().replace('"levels": 4', '"levels": 4000000000000'))
    with pytest.raises(sw.ModelFileError, match="does not fit its levels"):
        sw.load(path)


@pytest.mark.parametrize("seed", range(6))
def test_sketches_merge_exactly(seed):
    generator = np.random.default_rng(seed)
    values = generator.standard_cauchy(20_000).round([1, 3, 12][seed % 3]) + 1e9 * (seed > 2)
    weights = generator.integers(1, 3, len(values)) * 1.0
    parts = np.split(np.arange(len(values)), [0, 5, 3000, 11_000])
    merged = reduce(Sketch.__add__, (Sketch.of(values[at], weights[at]) for at in parts))
    whole = Sketch.of(values, weights)
    assert_array_equal([merged.values, merged.weights], [whole.values, whole.weights])
    assert len(whole.values) <= 4096 and whole.weights.sum() == weights.sum()
    assert whole.values[[0, -1]].tolist() == [values.min(), values.max()]


def test_parts_of_dates_are_the_calendars():
    when = table().when.dt
    days = ((table().when - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    parts = {name: read(days, np.floor) for name, read in DATE_PARTS.items()}
    assert_array_equal(parts["weekday"], when.day_of_week)
    assert_allclose(parts["hour"], when.hour + when.minute / 60)
    assert np.abs((parts["season"] + 1 - when.day_of_year + 180) % 365 - 180).max() <= 1


@pytest.mark.parametrize(("name", "least"), [("concrete", 0.91), ("wa_churn", 0.265)])
def test_skill_on_real_tables(name, least):
    frame = pd.read_parquet(shared(f"accuracy/{name}.parquet"))
    test = np.random.default_rng(0).permutation(len(frame)) < len(frame) // 4
    model, y = sw.fit(frame[~test], flexible=True, folds=0), frame.iloc[:, -1]
    if name == "concrete":
        assert model.score(frame[test], y[test]) > least
        return
    shares = np.tile(y[~test].value_counts(normalize=True)[model.classes_], (test.sum(), 1))
    codes = pd.Index(model.classes_).get_indexer(y[test])
    assert 1 - log_loss(codes, model.predict_proba(frame[test])) / log_loss(codes, shares) > least
