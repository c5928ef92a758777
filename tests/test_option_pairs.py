"""Of any two options of ``sw.fit``, each takes effect, or the table of conflicts refuses them.

A seeded few are drawn. ``OPTION_PAIRS=all`` tries every pair, which takes some minutes.
"""

import contextlib
import io
import os
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import slopewise as sw
from slopewise.data.reading import sizing
from slopewise.errors import OptionConflict
from slopewise.options import OF_FIT

DRAWN, ROWS, RANDOM = 40, 200, np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": RANDOM.lognormal(0, 0.5, ROWS).round(3),
        "z": RANDOM.normal(size=ROWS).round(3),
        "k": RANDOM.integers(1, 5, ROWS),
        "g": RANDOM.choice(list("abcd"), ROWS),
        "j": RANDOM.uniform(11, 12, ROWS).round(3),
        "m": RANDOM.normal(size=ROWS).round(3),
        "n": RANDOM.choice(["café", "tea"], ROWS),
        "team": [f"t{at}" for at in RANDOM.permutation(ROWS) % 20],
        "firm": [f"f{at}" for at in RANDOM.integers(10, size=ROWS)],
        "site": [f"s{at}" for at in RANDOM.permutation(ROWS) % 10],
        "note": [" ".join(x) for x in RANDOM.choice(["good", "bad", "slow", "fine"], (ROWS, 2))],
        "w": RANDOM.integers(1, 4, ROWS),
        "shift": RANDOM.normal(0, 0.3, ROWS).round(3),
        "years": RANDOM.uniform(1, 2, ROWS).round(3),
        "tries": RANDOM.integers(1, 4, ROWS),
        "step": RANDOM.permutation(ROWS),
    }
)
SCORE = 1.5 * np.log(TABLE.x) - TABLE.z + (TABLE.g == "b") + TABLE.site.str[1:].astype(int) / 6 - 1
AMOUNT = np.exp((SCORE + RANDOM.logistic(size=ROWS)) / 4).round(3)
TABLE.loc[:5, "z"] = np.nan
ALWAYS = ["x", "z", "k", "g", "j", "m", "n"]  # the others are there only where an option names them

RIDGE, TUNED = {"alpha": 0.02}, {"alpha": "cv", "cv": 2}
DESCENT, FOLDS = {"solver": "descent", "epochs": 3}, {"folds": 2}
# The first option of each is on trial. The others are what it needs.
TRIALS = [
    {"target": "y"},
    {"formula": "y ~ . + log(j)"},
    {"formula": "y ~ . - j + smooth(j, 3)"},
    {"where": "x > 0.6"},
    {"features": "x,z,k,g,j"},
    {"ignore": "m"},
    {"categorical": "k"},
    {"text": "note"},
    {"reference": {"g": "b"}},
    {"terms": "j^2"},
    {"degree": 2},
    {"missing": "impute"},
    {"missing": "drop"},
    {"drop_outliers": True},
    {"weights": "w"},
    {"offset": "shift"},
    {"exposure": "years"},
    {"trials": "tries"},
    {"order": "g=c<b<a<d"},
    *({"model": name} for name in ("linear", "negative-binomial", "ordinal", "softmax", "huber")),
    {"link": "cloglog"},
    {"power": 1.3},
    {"quantile": 0.7},
    {"flexible": True},
    {"fit_intercept": False},
    {"firth": True},
    RIDGE,
    TUNED,
    {"l1_ratio": 0.5, **RIDGE},
    {"penalty_factor": {"x": 0}, **RIDGE},
    {"cv_rule": "1se", **TUNED},
    {"scoring": "auc", **TUNED},
    {"cv": 3, "alpha": "cv"},
    {"scale": "none", **RIDGE},
    {"scale": "minmax", **RIDGE},
    {"increasing": "z"},
    {"decreasing": "x"},
    {"bounds": {"g=d": (0.01, 0.01)}},
    {"pairs": "x:g", "flexible": True},
    {"group_lasso": True, "l1_ratio": 0.5, **RIDGE},
    {"test": "later"},
    FOLDS,
    {"split": "time", "time": "step", **FOLDS},
    {"groups": "team"},
    {"time": "step", "errors": "hac"},
    {"seed": 1, **FOLDS},
    {"learning_curve": True, **FOLDS},
    *({"errors": kind} for kind in ("hc3", "none")),
    {"errors": "cr2", "cluster": "site"},
    {"cluster": "site"},
    {"absorb": "firm"},
    {"random": "site"},
    {"level": 0.8},
    {"profile": True},
    {"tests": "lr"},
    {"margins": True},
    {"weight_kind": "counts", "weights": "w"},
    {"positive": 0},
    {"class_weight": {1: 3}},
    {"threshold": 0.3},
    {"threshold": "f1", "cv": 2},
    DESCENT,
    {"start": "random", **DESCENT},
    {"learning_rate": 0.05, **DESCENT},
    {"epochs": 4, "solver": "descent"},
    {"batch_size": 64, **DESCENT},
    {"shuffle": True, "batch_size": 64, **DESCENT},
    {"momentum": 0.5, **DESCENT},
    {"decay_rate": 0.5, "decay_steps": 1, **DESCENT},
    {"decay_steps": 1, "decay_rate": 0.5, **DESCENT},
    {"print_every": 1, **DESCENT},
    {"warn": False, **DESCENT},
    {"memory": "100kB"},
    {"encoding": "cp1251"},
    {"separator": "^"},
    {"missing_values": [TABLE.j[20]]},
    {"skip_bad_rows": True},
]
# These say only how a file is laid out, or where the sums are taken. Other tests have them.
UNTRIED = {"decimal", "date_order", "header", "sheet", "scheduler", "device"}
# An option that asks for what the other does anyway has its effect, though nothing changes.
IMPLIED = {
    "errors=none": {"alpha", "flexible", "solver", "text"},
    "missing=impute": {"alpha", "flexible", "solver", "text"},
    "profile=True": {"firth"},
    "ignore=m": {"features"},
    "seed=1": {"split"},  # the same folds in every run
    "level=0.8": {"flexible"},  # it is that of the bands in the report
}
OF_FILES = ("memory", "encoding", "separator", "skip_bad_rows")


def name_of(trial):
    return next(iter(trial))


def label(trial):
    return f"{name_of(trial)}={trial[name_of(trial)]}"


def together(first, second):
    needs = sorted([first, second], key=lambda trial: trial.get("alpha") == "cv")
    own = {name_of(trial): trial[name_of(trial)] for trial in (first, second)}
    return {"folds": 0} | needs[0] | needs[1] | own


def table_for(options):
    table = TABLE[[*ALWAYS, *(x for x in TABLE if x not in ALWAYS and x in options.values())]]
    table = table.assign(y=((AMOUNT > 1) != ("positive" in options)) * 1)
    if "quantile" in options or "power" in options or options.get("model") == "huber":
        table["y"] = AMOUNT
    elif options.get("model") in ("ordinal", "softmax", "negative-binomial"):
        table["y"] = pd.qcut(AMOUNT, 3, labels=False) ** 3
    if "drop_outliers" in options:
        table.loc[9, "x"] = 1e4
    return table[["y", *table.columns[:-1]]] if "target" in options else table


def data_for(options, folder):
    table = table_for(options)
    if not options.keys() & OF_FILES:
        return table
    text = table.to_csv(index=False, sep=options.get("separator", ","))
    damaged = text.splitlines()[-1] + options.get("separator", ",") + "1\n"
    path = folder / "t.csv"
    path.write_text(text + damaged * ("skip_bad_rows" in options), "latin-1")
    return path


def outcome(options, data):
    """All that a user sees of the fit."""
    options = options | ({"test": table_for(options)[::2]} if "test" in options else {})
    with (
        warnings.catch_warnings(record=True) as caught,
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        warnings.simplefilter("always")
        model = sw.fit(data, **options)
    summary, said = model.summary().to_dict(), [str(one.message) for one in caught]
    return repr([summary, model.coef_, model.training_.learning_curve, said, printed.getvalue()])


def idle_options(first, second, folder):
    options, idle = together(first, second), set()
    whole = outcome(options, data := data_for(options, folder))
    for trial in (x for x in (first, second) if not options.keys() & IMPLIED.get(label(x), ())):
        name = name_of(trial)
        rest = {key: value for key, value in options.items() if key != name}
        is_role = isinstance(options[name], str) and options[name] in set(TABLE) - set(ALWAYS)
        with contextlib.suppress(sw.InputError):  # the fit cannot do without it
            if outcome(rest, data_for(rest, folder) if is_role else data) == whole:
                idle.add(name)
        data_for(options, folder)
    return idle


def drawn():
    pairs = [pair for pair in combinations(TRIALS, 2) if name_of(pair[0]) != name_of(pair[1])]
    if os.environ.get("OPTION_PAIRS") != "all":
        pairs = [pairs[at] for at in np.random.default_rng(0).choice(len(pairs), DRAWN, False)]
    return [pytest.param(*pair, id=" & ".join(map(label, pair))) for pair in pairs]


@pytest.fixture(autouse=True)
def _streams_small_files(monkeypatch):
    monkeypatch.setattr(sizing, "must_stream", lambda files, options, budget: budget <= 100_000)


def test_every_option_is_on_trial():
    assert {*map(name_of, TRIALS), *UNTRIED} == set(OF_FIT)


@pytest.mark.parametrize(("first", "second"), drawn())
def test_each_of_a_pair_takes_effect_or_the_table_refuses_them(first, second, tmp_path):
    with contextlib.suppress(OptionConflict):
        assert idle_options(first, second, tmp_path) == set()
