"""What whole weights are taken for."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import notes, table_of

import slopewise as sw

MODELS = ["logistic", "probit", "softmax", "ordinal", "poisson", "negative-binomial", "huber"]


def kind_of(model):
    return model.summary().to_dict()["statistics"]["weight_kind"]


def survey(model, rows, seed=0):
    """Nothing has an effect."""
    generator = np.random.default_rng(seed)
    targets = {
        "softmax": generator.integers(3, size=rows),
        "ordinal": generator.integers(4, size=rows),
        "poisson": generator.poisson(2, rows),
        "negative-binomial": generator.negative_binomial(2, 0.5, rows),
        "huber": generator.standard_normal(rows),
    }
    return pd.DataFrame(
        {
            "age": generator.integers(18, 80, rows),
            "sex": generator.choice(["f", "m"], rows),
            "y": targets.get(model, generator.integers(2, size=rows)),
            "w": generator.lognormal(0, 0.5, rows),
        }
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("features", "scale"), [("sex", 1000), ("age,sex", 12)])
def test_rounding_a_surveys_weights_leaves_its_errors(model, features, scale):
    frame, options = survey(model, 400), {"features": features, "model": model, "folds": 0}
    exact = sw.fit(frame, "y", weights="w", **options)
    rounded = sw.fit(frame.assign(w=(scale * frame.w).round()), "y", weights="w", **options)
    assert kind_of(rounded) == "sampling" and "counts" in notes(rounded, "weights")
    errors = [
        [row["std_error"] for row in one.summary().to_dict()["coefficients"]]
        for one in (rounded, exact)
    ]
    np.testing.assert_allclose(*errors, rtol=0.03)


@pytest.mark.parametrize("model", ["logistic", "poisson", "huber"])
def test_no_sample_passes_for_a_table(model):
    for seed, rows in enumerate([60, 100, 200] * 5):
        frame = survey(model, rows, seed).assign(w=lambda d: (300 * d.w).round())
        assert kind_of(sw.fit(frame, "y", weights="w", model=model, folds=0)) == "sampling"


def test_one_control_in_five_is_no_count():
    frame = survey("logistic", 300).assign(w=lambda d: np.where(d.y, 1, 5))
    assert kind_of(sw.fit(frame, "y", weights="w", folds=0)) == "sampling"


@pytest.mark.parametrize("model", ["logistic", "softmax", "ordinal", "poisson", "linear"])
@pytest.mark.parametrize("features", ["a,b,c", "a,b", "a"])
def test_a_frequency_table_is_its_repeated_rows(model, features):
    outcomes = range(2 if model == "logistic" else 3)
    table = pd.DataFrame(itertools.product("pqrs", "tuvw", "xyz", outcomes), columns=[*"abc", "y"])
    table["n"] = np.random.default_rng(0).integers(1, 60, len(table))
    table = table.drop([5, 40])  # empty cells
    options = {"features": features, "model": model, "folds": 0}
    found = sw.fit(table, "y", weights="n", **options)
    wanted = sw.fit(table.loc[table.index.repeat(table.n)], "y", **options)
    assert kind_of(found) == "counts" and not notes(found, "weights")
    for term, row in table_of(wanted).items():
        assert table_of(found)[term]["std_error"] == pytest.approx(row["std_error"])


@pytest.mark.parametrize("model", ["linear", "gamma", *MODELS])
def test_neither_their_name_nor_their_scale_matters(model):
    frame = survey(model, 200).drop(columns="w")
    frame["y"] += np.arange(200) / 100 + 1 if model in ("linear", "gamma") else 0
    whole = 1 + np.arange(200) % 3
    fits = [
        sw.fit(frame.assign(**{name: whole * scale}), "y", weights=name, model=model, folds=0)
        for name, scale in [("n", 1), ("Freq", 1000), ("survey_weight", 1), ("w", 0.001)]
    ]
    assert {kind_of(one) for one in fits} == {"sampling"}
    for one in fits[1:]:
        for key in ("estimate", "std_error", "p_value"):
            assert table_of(one)["age"][key] == pytest.approx(table_of(fits[0])["age"][key])


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_weights_that_are_all_alike_are_none(model):
    frame = survey(model, 200).assign(w=250)
    weighted = sw.fit(frame, "y", weights="w", model=model, folds=0)
    plain = sw.fit(frame, "y", ignore="w", model=model, folds=0)
    assert table_of(weighted) == table_of(plain)
    for key in ("leverage", "cooks_distance"):
        np.testing.assert_allclose(
            *(x.diagnostics(frame).to_frame()[key] for x in (weighted, plain))
        )


def test_leverage_is_that_of_the_weights_as_given():
    frame = survey("huber", 100).assign(w=lambda d: 500 * d.w)
    sampled, precise = (
        sw.fit(frame, "y", weights="w", weight_kind=kind, folds=0).diagnostics(frame).to_frame()
        for kind in (None, "precision")
    )
    assert sampled["leverage"].sum() == pytest.approx(3)
    np.testing.assert_allclose(sampled["cooks_distance"], precise["cooks_distance"])


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_a_table_is_judged_on_all_its_columns(memory, tmp_path):
    cells = pd.DataFrame(itertools.product(range(3000), "ab", [0, 1]), columns=["town", "arm", "y"])
    cells["n"] = np.random.default_rng(0).integers(1, 60, len(cells))
    options = {"features": "arm", "weights": "n", "folds": 0, "memory": memory}
    for kind, frame in [
        ("counts", cells.sort_values("y")),
        ("counts", cells.assign(rownames=np.arange(len(cells)), share=cells.n + cells.index / 1e5)),
        ("sampling", cells.assign(wave=np.arange(len(cells)) % 3)),
    ]:
        frame.to_csv(tmp_path / "t.csv", index=False)
        assert kind_of(sw.fit(tmp_path / "t.csv", "y", **options)) == kind


@pytest.mark.parametrize("options", [{"flexible": True}, {}])
def test_whole_weights_learn_the_strengths_of_repeated_rows(options):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(60, 3 if options else 80))
    y, whole = np.sin(2 * X[:, 0]) + generator.normal(size=60) / 2, generator.integers(1, 5, 60)
    repeated = sw.LinearRegression(**options).fit(X.repeat(whole, axis=0), y.repeat(whole))
    for kind in (None, "counts"):
        weighted = sw.LinearRegression(weight_kind=kind, **options).fit(X, y, whole)
        np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-6)


def test_class_weights_have_no_margins():
    frame = survey("logistic", 200).drop(columns="w")
    with pytest.raises(sw.InputError, match="class_weight"):
        sw.fit(frame, "y", class_weight="balanced", folds=0).margins(frame)
    with pytest.raises(sw.InputError, match="class_weight"):
        sw.fit(frame, "y", class_weight="balanced", margins=True)


@pytest.mark.parametrize("groups", [2, 6])
def test_a_table_of_amounts_does_not_seem_to_overfit(groups):
    table = pd.DataFrame(itertools.product(range(groups), range(1, 6)), columns=["dose", "y"])
    table["n"] = (200 * np.exp(-((table.y - 2 - 2 * table.dose / groups) ** 2) / 2)).round() + 1
    options = {"weights": "n", "model": "linear"}
    model = sw.fit(table, "y", **options)
    summary = model.summary().to_dict()
    assert summary["held_out"]["r2"] == pytest.approx(summary["train"]["r2"], abs=0.02)
    assert kind_of(model) == "counts" and not notes(model, "overfit")
    assert kind_of(sw.fit(table, "y", errors="classic", **options)) == "precision"


def test_ratings_with_whole_weights_are_no_table():
    for seed, rows in enumerate([30, 100, 400] * 4):
        frame = survey("ordinal", rows, seed).assign(w=lambda d: (30 * d.w).round())
        assert kind_of(sw.fit(frame, "y", weights="w", model="linear", folds=0)) == "sampling"


def test_weights_that_may_not_be_counts_earn_noise_no_credit():
    generator = np.random.default_rng(1)
    frame = pd.DataFrame({"g": generator.integers(0, 40, 200), "y": generator.integers(0, 2, 200)})
    frame["w"] = generator.integers(1, 6, 200)
    held_out = sw.fit(frame, "y", weights="w", categorical="g").summary().to_dict()["held_out"]
    assert held_out["auc"] < 0.55


def test_the_size_of_sampling_weights_does_not_widen_prediction_intervals():
    frame = survey("huber", 400).assign(w=lambda d: 1000 * d.w)
    model = sw.fit(frame, "y ~ age", weights="w", weight_kind="sampling", folds=0)
    low, high = model.predict_interval(frame, kind="prediction")
    np.testing.assert_allclose(high - low, 2 * 1.96, rtol=0.1)
