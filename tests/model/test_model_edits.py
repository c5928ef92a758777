"""An edit to one field of a model file takes effect or is refused, and never breaks the program.

A seeded sample of the edits is tried. With EVERY_EDIT=1 in the environment, all are.
"""

import contextlib
import json
import os
import random
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest
from exports import exported
from saved_models import SAVED, X, fitted, outputs
from support import PENGUINS

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
ABSENT = object()
WRONG = [ABSENT, None, True, "text", -1, 0, 1.5, 10**6, 1e308, [], {}, [[1.5]], ["text"]]
ROWS = pd.read_csv(PENGUINS)[::11]
FILES = [
    (1, "linear"),
    (1, "descent"),
    (2, "linear"),
    (2, "logistic"),
    (2, "softmax"),
    (2, "sparse"),
]


@pytest.fixture(scope="module", params=FILES, ids=str)
def saved(request, tmp_path_factory):
    """A file's text, and rows for it."""
    version, name = request.param
    path = SAVED / f"v1-{name}.json"
    if version > 1:
        fitted(name)[0].save(path := tmp_path_factory.mktemp("saved") / "m.json")
    return path.read_text(), X[:20] if name in ("descent", "sparse") else ROWS


def places(value, path=()):
    """Of a list of numbers or names, only the first and the last."""
    if path:
        yield path
    keys = list(value) if isinstance(value, dict) else []
    if isinstance(value, list) and value:
        keys = range(len(value)) if isinstance(value[0], dict) else {0, len(value) - 1}
    for key in keys:
        yield from places(value[key], (*path, key))


def load_edited(text, place, value, folder):
    plain = json.loads(text)
    holder = reduce(getitem, place[:-1], plain)
    if value is ABSENT:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    (folder / "m.json").write_text(json.dumps(plain))
    return sw.load(folder / "m.json")


def uses(model, rows, folder):
    return {
        "show": lambda: (str(model.summary()), model.summary().to_dict(), repr(model)),
        "predict": lambda: (model.predict(rows), outputs(model, rows)),
        "interval": lambda: model.predict_interval(rows),
        "explain": lambda: model.explain(rows),
        "save": lambda: model.save(folder / "again.json"),
        "sql": lambda: exported(model, "sql"),
        "onnx": lambda: exported(model, "onnx"),
        "report": lambda: model.report(folder / "report.html"),
    }


def test_no_edit_gives_a_raw_exception(saved, tmp_path):
    (text, rows), generator = saved, random.Random(0)
    edits = [(place, value) for place in places(json.loads(text)) for value in WRONG]
    is_thorough, loaded = "EVERY_EDIT" in os.environ, 0
    for place, value in edits if is_thorough else generator.sample(edits, 80):
        try:
            model = load_edited(text, place, value, tmp_path)
        except sw.ModelFileError:
            continue
        loaded += 1
        for name, use in uses(model, rows, tmp_path).items():
            if name != "report" or is_thorough or loaded == 1:  # figures take a second to draw
                with contextlib.suppress(sw.InputError):
                    use()
    assert 0 < loaded < len(edits)


def test_an_edit_to_what_prediction_rests_on_takes_effect_or_is_refused(saved, tmp_path):
    (text, rows), plain = saved, json.loads(saved[0])
    before = outputs(load_edited(text, ("format",), plain["format"], tmp_path), rows)
    for place in places(plain):
        value = reduce(getitem, place, plain)
        if place[0] in ("coef", "intercept", "level", "centre") and isinstance(value, int | float):
            with contextlib.suppress(sw.ModelFileError):
                after = outputs(load_edited(text, place, value + 0.5, tmp_path), rows)
                assert not np.array_equal(after, before), place
