"""``--test``: held-out figures from rows that were set aside."""

import json
from pathlib import Path

import dask.dataframe as dd
import pytest
from sklearn import metrics
from support import messy_frame

import slopewise as sw

FRAME = messy_frame(900).assign(positive=lambda x: x["amount"].abs(), trials=3)
TRAIN, TEST = FRAME[FRAME.index % 3 > 0], FRAME[::3]
FIT = ("fit", "train.csv", "--features", "a,b,town", "--target", "won", "--test")


@pytest.fixture
def files(cli):
    TRAIN.to_csv("train.csv", index=False)
    TEST.to_csv("test.csv", index=False)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("amount", {}),
        ("amount", {"model": "huber"}),
        ("won", {"model": "probit"}),
        ("grade", {}),
        ("grade", {"order": "grade=a<b<c"}),
        ("shop", {"model": "negative-binomial"}),
        ("shop", {"exposure": "trials"}),
        ("positive", {"model": "gamma"}),
    ],
)
def test_the_figures_are_those_of_the_test_rows(target, options):
    model = sw.fit(TRAIN, target, features="a,b,town", weights="w", test=TEST, **options)
    held_out, actual, weights = model.summary().to_dict()["held_out"], TEST[target], TEST["w"]
    if hasattr(model, "classes_"):
        wanted = metrics.log_loss(actual, model.predict_proba(TEST), sample_weight=weights)
    else:
        wanted = metrics.root_mean_squared_error(actual, model.predict(TEST), sample_weight=weights)
    assert held_out.get("log_loss", held_out.get("rmse")) == pytest.approx(wanted)
    assert (held_out["method"], held_out["rows"]) == ("test data", (weights > 0).sum())


def test_every_route_gives_the_same_figures(cli, files):
    runs = [
        cli(*FIT, "test.csv", "--json", "--report", "r.html"),
        cli(*FIT, "test.csv", "--json", "--memory", "100KB"),
        cli(*FIT, "-", "--json", stdin=Path("test.csv").read_bytes()),
    ]
    found = [json.loads(run.out)["held_out"]["log_loss"] for run in runs]
    for test in (TEST, dd.from_pandas(TEST, 2)):
        model = sw.fit("train.csv", "won", features="a,b,town", test=test)
        found.append(model.summary().to_dict()["held_out"]["log_loss"])
    assert "streamed" in runs[1].err
    assert found == pytest.approx([found[0]] * 5)
    assert "On 300 held-out rows" in Path("r.html").read_text(encoding="utf-8")


def test_faults_name_the_test_data(cli, files):
    TEST.drop(columns="won").to_csv("bare.csv", index=False)
    TEST.assign(town="Lima").to_csv("new.csv", index=False)
    assert "In the test data: The data has no column 'won'" in cli(*FIT, "bare.csv").err
    assert "In the test data: 300 rows had a level of town" in cli(*FIT, "new.csv").err
    assert "no test file" in cli(*FIT, "absent.csv").err
    assert "train.csv is also trained on" in cli(*FIT, "t*.csv").err
    assert "folds that tune nothing" in cli(*FIT, "test.csv", "--folds", 3).err
    TEST.to_json("test.json", orient="records")
    assert "overwrite" in cli(*FIT, "test.json", "-o", "test.json").err
    assert not cli(*FIT, "test.csv", "--folds", 2, "--alpha", "cv").status
