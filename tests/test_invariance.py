"""The same data gives the same answer, whatever its names, order, units, references and route.

Each kind of fit meets a few families in turn. ``INVARIANCE_SEEDS=20`` gives every family so many.
"""

import os
from dataclasses import replace
from functools import cache
from itertools import cycle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import random_fits as fits
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from random_fits import KINDS, TARGETS, answer, is_offered, random_case
from support import notes

import slopewise as sw
from slopewise.data.reading import sizing

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
SEEDS = int(os.environ.get("INVARIANCE_SEEDS", 0))
# Relative to the spread of the predictions. Most fits take the same steps, and agree to 1e-13.
# Those of separated terms and of a family's own parameters start from an answer that is itself
# only near its limit, and agree to 1e-8 or better.
TOLERANCE = 1e-7
BY_DIFFERENCES = 1e-4  # for a mixed model's tests, whose Hessian is from differences of gradients
CHANGES = [
    fits.renamed,
    fits.shuffled_rows,
    fits.sorted_rows,
    fits.shuffled_columns,
    fits.rescaled_columns,
    fits.rescaled_target,
    fits.rescaled_weights,
    fits.other_references,
]
# Other models of a family's targets: the family, the options, and the kinds of fit to try.
VARIANTS = {
    "quantile": ("huber", {"model": "quantile", "quantile": 0.83}, ["formula", "flexible"]),
    "cloglog": ("probit", {"model": "logistic", "link": "cloglog"}, ["separated"]),
    "inverse": ("gamma", {"link": "inverse"}, ["classical", "shrunk"]),
}
ESTIMATORS = {
    "linear": sw.LinearRegression,
    "huber": sw.HuberRegression,
    "logistic": sw.LogisticRegression,
    "probit": sw.ProbitRegression,
    "softmax": sw.LogisticRegression,
    "ordinal": sw.OrdinalRegression,
    "poisson": sw.PoissonRegression,
    "negative-binomial": sw.NegativeBinomialRegression,
    "gamma": sw.GammaRegression,
    "tweedie": sw.TweedieRegression,
}


def cases(families_a_kind, kinds=KINDS, with_variants=False):
    """Family, kind and seed."""
    found, families = [], cycle(TARGETS)
    for kind in kinds:
        offered = (family for family in families if is_offered(family, kind))
        count = len(TARGETS) if SEEDS else families_a_kind
        for family in dict.fromkeys(next(offered) for _ in range(count)):
            found += [(family, kind, seed) for seed in range(SEEDS or 1)]
        for name, (family, _, usual) in VARIANTS.items() if with_variants else ():
            if is_offered(family, kind) if SEEDS else kind in usual:
                found += [(name, kind, seed) for seed in range(SEEDS or 1)]
    return pytest.mark.parametrize(("family", "kind", "seed"), found)


@cache
def first_fit(family, kind, seed):
    family, options, _ = VARIANTS.get(family, (family, {}, ()))
    case = random_case(family, kind, seed)
    case = replace(case, options=case.options | options)
    model = case.fit()
    return case, model, answer(case, model)


def assert_same(found, wanted, what):
    spread = wanted.predictions.std()
    assert_allclose(found.predictions, wanted.predictions, 0, TOLERANCE * spread, err_msg=what)
    assert found.tests.keys() == wanted.tests.keys(), what
    # The logarithm of a p-value goes as its statistic does.
    ours, theirs = (
        np.log(np.array([one.tests[name] for name in wanted.tests], float) + 1e-300)
        for one in (found, wanted)
    )
    near = BY_DIFFERENCES if wanted.is_mixed else TOLERANCE
    assert_allclose(ours, theirs, near, near, err_msg=f"{what}: {list(wanted.tests)}")


@cases(3, with_variants=True)
def test_no_change_moves_predictions_or_tests(family, kind, seed):
    case, _, wanted = first_fit(family, kind, seed)
    for change in CHANGES:
        if changed := change(case, np.random.default_rng(seed)):
            found = answer(changed, changed.fit())
            if family == "poisson" and changed.unit != 1:  # only whole counts have classic errors
                found = found._replace(tests=wanted.tests)
            assert_same(found, wanted, change.__name__)


@cases(3, [kind for kind in KINDS if kind != "text"])  # whose random probes go by rows
def test_counts_are_repeated_rows(family, kind, seed):
    pair = fits.repeated_rows(random_case(family, kind, seed), np.random.default_rng(seed))
    assert_same(*(answer(case, case.fit()) for case in pair), "counts")


def by_estimator(case):
    table, options = case.table, dict(case.options)
    if options.pop("target") != "y" or case.family not in ESTIMATORS:
        return None
    named = {
        "sample_weight": options.pop("weights", None),
        "clusters": options.pop("cluster", None),
    }
    given = {argument: table[name] for argument, name in named.items() if name}
    features = table.drop(columns=["y", *filter(None, named.values())])
    return ESTIMATORS[case.family](**options).fit(features, table.y, **given)


@cases(2, [kind for kind in KINDS if SEEDS or kind not in ("text", "firth")])  # which take long
def test_every_route_gives_the_same_model(family, kind, seed, tmp_path, monkeypatch):
    monkeypatch.setattr(sizing, "must_stream", lambda files, options, budget: budget <= 100_000)
    case, model, wanted = first_fit(family, kind, seed)
    table = case.table
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet", row_group_size=150)
    model.save(tmp_path / "model.json")
    models = {
        "polars": case.fit(pl.from_pandas(table)),
        "arrow": case.fit(pa.Table.from_pandas(table)),
        "csv": case.fit(tmp_path / "t.csv"),
        "parquet": case.fit(tmp_path / "t.parquet"),
        "streamed": case.fit(tmp_path / "t.parquet", memory="100kB"),
        "estimator": by_estimator(case),
        "loaded": sw.load(tmp_path / "model.json"),
    }
    assert "streamed" in notes(models["streamed"], "reading")
    for route, found in models.items():
        if found is not None:
            assert_same(answer(case, found), wanted, route)


@pytest.fixture(scope="module")
def cluster():
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    local |= {"worker_dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **local) as found,
        Client(found, set_as_default=False) as client,
    ):
        yield client


@cases(1, ["classical", "separated", "nested", "flexible", "absorbed"])
def test_a_cluster_gives_the_same_model(family, kind, seed, cluster):
    case, _, wanted = first_fit(family, kind, seed)
    with cluster.as_current():
        found = case.fit(dd.from_pandas(case.table, npartitions=3))
    assert_same(answer(case, found), wanted, "dask")


@pytest.mark.parametrize("classes", [None, 2, 3])
def test_nothing_moves_a_fit_of_many_dense_columns(classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 500)) + random.normal(size=(150, 5)) @ random.normal(size=(5, 500))
    y = X @ random.normal(size=500) / 40 + random.normal(size=150)
    y = pd.qcut(y, classes, labels=False) if classes else y
    rows, columns = random.permutation(150), random.permutation(500)

    def predicted(X, rows):
        model = (sw.LogisticRegression if classes else sw.LinearRegression)().fit(X[rows], y[rows])
        return model.predict_proba(X) if classes else model.predict(X)

    other = X[:, columns] * 10 ** random.uniform(-3, 3, 500)
    assert_allclose(predicted(other, rows), predicted(X, slice(None)), atol=TOLERANCE)


def test_units_move_no_knot_among_more_values_than_a_sketch_holds():
    random = np.random.default_rng(0)
    x = random.lognormal(size=6000)
    y = np.sin(3 * x) + random.normal(size=6000)
    found = [
        sw.LinearRegression(flexible=True).fit(X, y).predict(X) for X in (np.c_[x], np.c_[x / 37])
    ]
    assert_allclose(*found, atol=TOLERANCE)


@pytest.mark.parametrize("model", ["poisson", "negative-binomial"])
@pytest.mark.parametrize("has_exposure", [False, True])
def test_a_flexible_fit_of_a_small_rate_finds_its_curve(model, has_exposure):
    random = np.random.default_rng(0)
    x, years = random.normal(size=1500), random.lognormal(0, 0.7 * has_exposure, 1500)
    rates = 1e-5 * np.exp(np.sin(2 * x) - 1)
    table = pd.DataFrame({"x": x, "level": random.integers(400, size=1500).astype(str)})
    table["y"] = random.poisson(1e5 * rates * years) / (1e5 * years)
    found = sw.fit(table, "y", model=model, flexible=True, categorical="level", folds=0)
    assert np.mean((found.predict(table) - rates) ** 2) < 0.15 * rates.var()
