"""A random table gives one model, whatever its format and whichever way it comes in."""

import csv
import json
import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from exports import DuckDB, Onnx, answers, assert_same_answers
from support import notes

import slopewise as sw
from slopewise.data.loading import filling
from slopewise.data.reading import sizing

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
SEEDS = range(int(os.environ.get("RANDOM_TABLES", 5)))  # ask for more to hunt faults
LEVELS = [
    ["red", "green", "blue"],
    ["New York", "new york ", "Los  Angeles", "San\xa0Jos\xe9"],
    ["\u0130zmir", "서울", "Ko\u0308ln", "K\xf6ln"],
    ["a,b", 'say "hi"', "it's; fine", "#1", "two\nlines"],
    ["NA", "DE", "FR", "US"],
    ["None", "some", "unknown"],
    ["01234", "00501", "90210"],
    ["yes", "no"],
    ["1", "2", "3+"],
]
COLUMNS = {
    "number": lambda g, n: np.round(g.standard_normal(n) * 10.0 ** g.integers(-1, 6), 5),
    "far": lambda g, n: np.round(g.standard_normal(n), 2) + 1e6,
    "count": lambda g, n: g.poisson(3, n),
    "label": lambda g, n: g.choice(LEVELS[g.integers(len(LEVELS))], n),
    "flag": lambda g, n: g.random(n) < 0.4,
    "day": lambda g, n: pd.Timestamp("2023-01-01") + pd.to_timedelta(g.integers(700, size=n), "D"),
    "at": lambda g, n: pd.Timestamp("2023-01-01") + pd.to_timedelta(g.integers(1e7, size=n), "s"),
    "id": lambda g, n: np.arange(n) + 1000,
    "key": lambda g, n: [f"u{at:05}" for at in g.permutation(n)],
    "constant": lambda g, n: np.full(n, 7),
}
TARGETS = [
    lambda score: np.round(score, 4),
    lambda score: score > 0,
    lambda score: (score > 0).astype(int),
    lambda score: np.where(score > 0, "yes", "no"),
    lambda score: np.array(["low", "mid", "high"])[np.digitize(score, [-0.5, 0.5])],
]


def random_table(seed):
    generator = np.random.default_rng(seed)
    rows = int(generator.integers(150, 400))
    frame = pd.DataFrame({"x": np.round(generator.standard_normal(rows), 3)})
    for at, kind in enumerate(generator.choice([*COLUMNS, "label", "label"], 5)):
        values = pd.Series(COLUMNS[kind](generator, rows))
        if kind not in ("id", "key", "flag") and generator.random() < 0.4:
            values = values.mask(generator.random(rows) < 0.08)
        frame[kind if kind not in frame else f"{kind}_{at}"] = values
    options = {"target": "y", "folds": 0}
    if generator.random() < 0.3:
        frame["w"], options["weights"] = generator.integers(0, 4, rows), "w"
    target = TARGETS[seed % len(TARGETS)]
    frame["y"] = target(frame.x.to_numpy() + generator.standard_normal(rows))
    return frame, options


def write_json(frame, path, lines):
    records = json.loads(frame.to_json(orient="records", date_format="iso", double_precision=6))
    path.write_text("\n".join(map(json.dumps, records)) if lines else json.dumps(records))


def write_stata(frame, path):
    flags = dict.fromkeys(frame.select_dtypes(bool), str)  # Stata has no such type
    frame.astype(flags).to_stata(path, write_index=False, version=118)


WRITERS = {
    "t.csv": lambda t, path: t.to_csv(path, index=False),
    "quoted.csv": lambda t, path: t.to_csv(
        path, index=False, quoting=csv.QUOTE_ALL, lineterminator="\r\n", encoding="utf-8-sig"
    ),
    "german.csv": lambda t, path: t.to_csv(path, index=False, sep=";", decimal=","),
    "t.tsv": lambda t, path: t.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "t.csv.gz": lambda t, path: t.to_csv(path, index=False),
    "t.zip": lambda t, path: t.to_csv(path, index=False),
    "t.xlsx": lambda t, path: t.to_excel(path, index=False),
    "t.jsonl": lambda t, path: write_json(t, path, lines=True),
    "t.json": lambda t, path: write_json(t, path, lines=False),
    "t.parquet": lambda t, path: t.to_parquet(path, row_group_size=60),
    "t.feather": lambda t, path: t.to_feather(path),
    "t.dta": write_stata,
}


def ways_in(frame, folder):
    """Each route's name, data and options."""
    for name, write in WRITERS.items():
        write(frame, folder / name)
        yield name, folder / name, {}
    for name in ("t.csv", "t.jsonl", "t.parquet"):
        yield f"streamed {name}", folder / name, {"memory": "100kB"}
    yield "polars", pl.from_pandas(frame), {}
    yield "dask", dd.from_pandas(frame, npartitions=3), {}


def description(model):
    summary = model.summary().to_dict()
    said = [(x.kind, x.message) for x in model.result_.notes if x.kind != "reading"]
    return {
        "terms": model.terms_,
        "rows": summary["rows"],
        "model": summary["model"],
        "notes": said,
    }


def check_route(wanted, frame, name, data, options):
    found = sw.fit(data, **options)
    assert ("streamed" in notes(found, "reading")) == name.startswith("streamed"), name
    assert description(found) == description(wanted), name
    right = answers(wanted, frame)
    # Text has no booleans, so there the classes are words.
    spelled = [
        [x if x.dtype.kind == "f" else x.astype(str) for x in lines]
        for lines in (answers(found, frame), right)
    ]
    assert_same_answers(*spelled, 1e-6)
    if name != "dask":
        assert_same_answers(answers(wanted, data), right)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_format_route_and_export_agrees(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 1)  # so that a stream plans on its first part
    monkeypatch.setattr(sizing, "must_stream", lambda files, options, budget: budget <= 100_000)
    frame, options = random_table(seed)
    wanted = sw.fit(frame, **options)
    for name, data, more in ways_in(frame, tmp_path):
        check_route(wanted, frame, name, data, options | more)
    for engine in (DuckDB(), Onnx()):
        engine.check(wanted, frame)
