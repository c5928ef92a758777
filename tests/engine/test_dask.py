"""A real cluster of processes on this machine gives the in-memory fit's answer."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from support import assert_same_fit, messy_frame, simulate
from test_dask_pairing import FRAMES, assert_paired

import slopewise as sw
from slopewise.data.loading import routes
from slopewise.support.system import progress

KINDS = {
    "linear": sw.LinearRegression,
    "logistic": sw.LogisticRegression,
    "softmax": sw.LogisticRegression,
}


@pytest.fixture(scope="module")
def client():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **local
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("kind", KINDS)
def test_arrays_with_an_empty_partition_and_sorted_classes(client, kind):
    X, y = simulate(kind, 2000, 4)
    X, y, weights = X[np.argsort(y)], np.sort(y), np.arange(2000) % 3
    lazy = da.from_array(X, ((500, 0, 100, 1400), (2, 2)))
    found = KINDS[kind](errors="hc1").fit(lazy, da.from_array(y, 300), weights)
    wanted = KINDS[kind](errors="hc1").fit(X, y, weights)
    assert_same_fit(found, wanted)
    assert found.result_.passes <= 11
    assert_allclose(found.predict(lazy).compute(), wanted.predict(X))
    assert found.score(lazy, y) == pytest.approx(wanted.score(X, y))


@pytest.mark.parametrize("target", ["amount", "won", "grade"])
def test_dataframes_with_a_level_and_a_class_in_one_partition(client, target):
    frame, features = messy_frame(), ["a", "b", "town"]
    lazy = dd.from_pandas(frame, npartitions=10).map_partitions(
        lambda part: part[part.index >= 300]
    )
    frame = frame[300:]  # the first partition is empty
    model = sw.LinearRegression if target == "amount" else sw.LogisticRegression
    found = model().fit(lazy[features], lazy[target], lazy.w, clusters=lazy.shop)
    assert_same_fit(
        found, model().fit(frame[features], frame[target], frame.w, clusters=frame.shop)
    )
    assert found.predict(lazy).compute().shape == (2700,)
    options = {"features": features, "alpha": 0.01, "l1_ratio": 1, "folds": 0}
    assert_same_fit(sw.fit(lazy, target, **options), sw.fit(frame, target, **options))


@pytest.mark.parametrize("name", ["filtered merge", "set_index", "persisted merge"])
def test_rows_stay_paired_through_a_clusters_own_shuffles(client, name):
    assert_paired(FRAMES[name](None), "values" if "persisted" in name else "frames")


def test_the_command(client, cli, monkeypatch):
    monkeypatch.setattr(routes, "_CLUSTER_PART_BYTES", 40_000)
    frame = messy_frame()
    frame[:2000].to_csv("part-1.csv", index=False)
    frame[2000:].to_parquet("part-2.parquet", row_group_size=400)
    options = [".", "--target", "won", "--features", "a,b,town", "--folds", 2]
    run = cli("fit", *options, "--scheduler", client.scheduler.address, "-o", "far.json", "--json")
    cli("fit", *options, "-o", "near.json")
    assert "on the cluster" in run.err and run.json["held_out"]["rows"] == 3000
    assert_same_fit(sw.load("far.json"), sw.load("near.json"))


def test_a_worker_is_killed_mid_fit(client):
    X, y = simulate("softmax", 3000, 4)
    living = client.run(os.getpid)
    victims = [next(iter(living.values()))]

    def kill(stage, *_):
        while victims and stage == "Fitting":
            os.kill(victims.pop(), signal.SIGKILL)

    with progress.listening(kill):
        found = sw.LogisticRegression().fit(da.from_array(X, (300, 4)), y)
    client.wait_for_workers(2)
    assert not victims and set(client.run(os.getpid).values()) != set(living.values())
    assert_same_fit(found, sw.LogisticRegression().fit(X, y))


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_tall_data_is_steered_by_a_sample_that_stays_on_the_workers(client):
    X, y = simulate("logistic", 120_000, 20)
    found = sw.LogisticRegression().fit(da.from_array(X, ((60_000, 3, 59_997), 20)), y)
    assert found.result_.method == "sampled-newton"
    assert_same_fit(found, sw.LogisticRegression().fit(X, y))
