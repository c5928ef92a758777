"""The answers that tests/fixtures/r/formulas.R and analyses.R wrote."""

import json

import pandas as pd
import pytest
from support import PENGUINS, ROOT

import slopewise as sw

FOLDER = ROOT / "tests" / "fixtures" / "r"
TABLES = {"penguins": pd.read_csv(PENGUINS), "anes": pd.read_csv(FOLDER / "anes96.csv")}


def cases(kind, script="formulas"):
    answers = json.loads((FOLDER / f"{script}.json").read_text(encoding="utf-8"))[kind]
    return pytest.mark.parametrize("r", answers, ids=lambda r: r.get("formula") or r["formulas"][1])


def fit_like(r, formula=None, **options):
    formula = formula or r["formula"]
    model = r.get("model", "logistic" if formula.startswith("vote") else "linear")
    options = {"weights": r.get("weights"), "errors": r.get("errors") or "classic"} | options
    options["where"] = r.get("where")
    return sw.fit(TABLES[r["table"]], formula, model=model, folds=0, **options)


def column(rows, key):
    return [row[key] for row in rows]
