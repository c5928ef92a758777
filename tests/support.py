"""Data and independent oracles for the tests."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse, special

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
PENGUINS = ROOT / "examples" / "penguins.csv"

# Intercept -ln 3, slope 2 ln 3, probabilities 0.25 and 0.75.
B_X = np.array([[0.0]] * 4 + [[1.0]] * 4)
B_Y = np.array([0, 0, 0, 1, 0, 1, 1, 1])


def shared(name):
    if not SHARED.is_dir():
        pytest.skip("needs ../shared/data, which has no licence to be bundled")
    return SHARED / name


def shared_cases(name, *keys):
    """Entries of a shared JSON file as test parameters."""
    if not SHARED.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip("needs ../shared/data"))]
    entries = json.loads((SHARED / name).read_text(encoding="utf-8"))
    for key in keys:
        entries = entries[key]
    pairs = entries.items() if isinstance(entries, dict) else enumerate(entries)
    return [pytest.param({"name": name, **entry}, id=str(name)) for name, entry in pairs]


def notes(model, kind):
    return " ".join(note.message for note in model.result_.notes if note.kind == kind)


def table_of(model):
    return {entry["term"]: entry for entry in model.summary().to_dict()["coefficients"]}


def simulate(kind, rows, columns, seed=0, classes=3, density=1.0, strength=1.0):
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((rows, columns)) + 0.5 * generator.standard_normal((rows, 1))
    if density < 1:
        X *= generator.random(X.shape) < density
    outputs = {"linear": 1, "logistic": 2, "softmax": classes}[kind]
    scores = (
        X @ generator.standard_normal((columns, outputs)) * strength / np.sqrt(columns * density)
    )
    if kind == "linear":
        return X, scores[:, 0] + generator.standard_normal(rows)
    return X, np.argmax(scores + generator.gumbel(size=scores.shape), axis=1)


def optimality(model, X, y, weights=None, factors=1.0):
    """The worst violation of the optimality conditions, per standard deviation, from scratch."""
    X = X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=float)
    weights = np.ones(len(X)) if weights is None else weights
    weights = weights / weights.sum()
    coef = np.atleast_2d(model.coef_)
    if hasattr(model, "classes_"):
        errors = model.predict_proba(X) - (np.asarray(y)[:, None] == model.classes_)
        errors = errors[:, -len(coef) :]
    else:
        errors = (model.predict(X) - y).reshape(len(X), -1)
    centred = X - weights @ X
    deviation = np.sqrt(weights @ centred**2)
    others = {"minmax": np.ptp(X[weights > 0], axis=0), "none": 1.0}
    units = others.get(model.scale, deviation)
    alpha = model.alpha_ * factors
    gradient = (errors.T * weights) @ (centred if model.fit_intercept else X)
    gradient += alpha * (1 - model.l1_ratio) * units**2 * coef
    lasso = alpha * model.l1_ratio * units
    violation = np.where(
        coef == 0, np.maximum(abs(gradient) - lasso, 0), abs(gradient + lasso * np.sign(coef))
    )
    worst = (violation / np.where(deviation > 0, deviation, 1)).max()
    return max(worst, abs(weights @ errors).max() * model.fit_intercept)


def newton_gap(model, X, y, alpha=0.0):
    """The relative gap of a logistic fit with ``scale="none"``, by one exact Newton step."""
    X = np.asarray(X, dtype=float)
    scores, design = (
        model.decision_function(X),
        np.column_stack([np.ones(len(X)), X - X.mean(axis=0)]),
    )
    p, ridge, coef = (
        special.expit(scores),
        np.r_[0, np.full(X.shape[1], alpha)],
        np.r_[0, model.coef_[0]],
    )
    value = np.mean(np.logaddexp(0, scores) - y * scores) + 0.5 * ridge @ coef**2
    gradient = design.T @ (p - y) / len(X) + ridge * coef
    hessian = (design.T * p * (1 - p)) @ design / len(X) + np.diag(ridge)
    scale = np.sqrt(hessian.diagonal())
    step = np.linalg.lstsq(hessian / scale / scale[:, None], gradient / scale, rcond=1e-12)[0]
    return 0.5 * step @ (gradient / scale) / value


def messy_frame(rows=3000):
    """Gaps, weights, three kinds of target, and a level and a class that only the end has."""
    import pandas as pd

    generator, late = np.random.default_rng(0), np.arange(rows) >= 0.9 * rows
    a, b = generator.standard_normal((2, rows))
    town = np.where(
        late & (generator.random(rows) < 0.5),
        "서울",
        generator.choice(["Bern", "Oslo", "Rome"], rows),
    )
    score = a - b + (town == "Oslo")
    return pd.DataFrame(
        {
            "a": a,
            "b": np.where(generator.random(rows) < 0.1, np.nan, b + 1e3),
            "town": town,
            "w": generator.integers(0, 4, rows),
            "shop": generator.integers(50, size=rows),
            "amount": score + generator.standard_normal(rows),
            "won": (score + generator.logistic(size=rows) > 0).astype(int),
            "grade": np.where(
                late & (generator.random(rows) < 0.4),
                "c",
                np.where(score + generator.logistic(size=rows) > 0, "a", "b"),
            ),
        }
    )


def assert_same_fit(found, wanted, rtol=1e-8):
    ours, theirs = found.summary().to_dict(), wanted.summary().to_dict()
    assert (ours["rows"], ours["classes"], found.terms_) == (
        theirs["rows"],
        theirs["classes"],
        wanted.terms_,
    )
    for key in ("estimate", "std_error"):
        values = [
            np.array([entry[key] for entry in one["coefficients"]], float) for one in (ours, theirs)
        ]
        np.testing.assert_allclose(*values, rtol=rtol, atol=rtol / 100)
    if ours["train"] and theirs["train"]:
        metric = "log_loss" if ours["classes"] else "rmse"
        assert ours["train"][metric] == pytest.approx(theirs["train"][metric], rel=rtol)


def column(summary, key):
    return [entry[key] for entry in summary["coefficients"]]
