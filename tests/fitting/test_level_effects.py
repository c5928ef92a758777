"""A new level is predicted from the columns that its category made redundant."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import notes

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
COLUMNS = ["id", "age", "year", "school", "sex", "hours"]


def panel(people, first=0, years=6):
    """Age and year rise together within a person, and only the year matters."""
    random = np.random.default_rng(first)
    born, school, own = random.normal(size=(3, people)).repeat(years, axis=1)
    year = 2000 + np.tile(np.arange(years), people)
    table = pd.DataFrame(
        {
            "id": first + np.arange(people).repeat(years),
            "age": year - (1960 + 10 * born).round(),
            "year": year,
            "school": 12 + school,
            "sex": random.choice(["f", "m"], people).repeat(years),
            "hours": random.normal(size=people * years),
        }
    )
    noise = own + random.normal(size=len(table)) / 2
    y = year - 2002.5 + 2 * school + (table.sex == "m") + table.hours + noise
    return table.assign(y=y).sample(frac=0.95, random_state=0, ignore_index=True)


OLD, NEW = panel(40), panel(30, 5000)


def fit(table=OLD, target="y", **options):
    return sw.fit(table, target, **{"folds": 0, "alpha": 0} | options)


def in_two_steps(old, new):
    """The weights of the targets in each prediction: hours within people, the rest between."""

    def traits(rows):
        return np.c_[np.ones(len(rows)), rows.year - rows.age, rows.school, rows.sex == "m"]

    def within(rows):
        return np.c_[rows.year - 2000, rows.hours]

    people = pd.get_dummies(old.id).to_numpy(float)
    first = np.linalg.pinv(np.c_[within(old), people])
    return within(new) @ first[:2] + traits(new) @ np.linalg.pinv(traits(old)) @ people @ first[2:]


def entries(model):
    return {entry["term"]: entry for entry in model.summary().to_dict()["coefficients"]}


@pytest.mark.parametrize("order", [COLUMNS, COLUMNS[::-1]])
@pytest.mark.parametrize(
    "options", [{}, {"absorb": "id"}, {"absorb": "id", "fit_intercept": False}, {"errors": "none"}]
)
def test_a_new_level_gets_the_regression_of_the_effects(order, options):
    model = fit(OLD[[*order, "y"]], **options)
    assert_allclose(model.predict(NEW), in_two_steps(OLD, NEW) @ OLD.y, atol=1e-7)
    assert_allclose(model.predict(OLD), fit(OLD[["id", "year", "hours", "y"]]).predict(OLD))


def test_levels_that_are_absorbed_unasked_and_read_in_parts(tmp_path):
    (old := panel(700, years=3)).to_csv(tmp_path / "old.csv", index=False)
    model = fit(tmp_path / "old.csv", memory="1MB")
    assert model.result_.method == "absorbed"
    assert_allclose(model.predict(NEW), in_two_steps(old, NEW) @ old.y, atol=1e-7)


@pytest.mark.parametrize("absorb", [None, "id", "id,year"])
def test_beside_a_second_category_and_a_second_name(absorb):
    def named(rows):
        return rows.assign(year="y" + rows.year.astype(str), name="n" + rows.id.astype(str))

    people, years = (pd.get_dummies(OLD[name]).to_numpy(float) for name in ("id", "year"))
    first = np.linalg.lstsq(np.c_[people, years, OLD.hours], OLD.y)[0]
    traits = [np.c_[x.year - x.age, x.school, x.sex == "m", np.ones(len(x))] for x in (OLD, NEW)]
    wanted = traits[1] @ np.linalg.lstsq(traits[0], people @ first[:40])[0]
    wanted += first[40:-1][NEW.year - 2000] + first[-1] * NEW.hours
    assert_allclose(fit(named(OLD), absorb=absorb).predict(named(NEW)), wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "absorb"),
    [("logistic", "id"), ("poisson", "id"), ("poisson", None), ("ordinal", None)],
)
def test_other_families_fit_and_show_what_they_did(family, absorb):
    y = {
        "logistic": OLD.y > 1.5,
        "poisson": np.maximum(OLD.y.round(), 0 if absorb else 1),
        "ordinal": np.digitize(OLD.hours + 2 * np.sin(np.arange(len(OLD))), [-1, 1]),
    }[family]
    # It varies only within levels of one class, whose rows the fit sets aside: it is no alias.
    is_decided = pd.Series(y).groupby(OLD.id).transform("nunique") == 1
    odd = OLD.school**2 + (family == "logistic") * OLD.hours * is_decided
    options = {"model": family, "absorb": absorb, "errors": "classic"}
    options["alpha"] = "auto" if absorb else 0
    table = OLD.assign(y=y, odd=odd)
    model, plain = fit(table, **options), fit(table[["id", "age", "hours", "y"]], **options)
    method = "predict" if family == "poisson" else "predict_proba"
    assert_allclose(getattr(model, method)(table), getattr(plain, method)(table), atol=1e-6)
    assert model.coef_.ravel()[model.terms_.index("school")] != 0
    if family == "ordinal":
        mine, theirs = (pd.DataFrame(x.summary().to_dict()["thresholds"]) for x in (model, plain))
        assert_allclose(mine.estimate, theirs.estimate, atol=1e-5)


@pytest.mark.parametrize("absorb", [None, "id"])
def test_the_table_is_classical_and_tests_no_tied_slope(absorb):
    model = fit(absorb=absorb)
    table, plain = entries(model), entries(fit(OLD[["id", "age", "hours", "y"]], absorb=absorb))
    for term, entry in plain.items():
        for key in ("estimate", "std_error"):
            assert table[term][key] == pytest.approx(entry[key])
    assert table["hours"]["p_value"] == pytest.approx(plain["hours"]["p_value"])
    assert [table[x]["status"] for x in ("age", "year", "hours")] == ["tied", "redundant", None]
    assert table["school"]["estimate"] == 0
    assert [table[x]["p_value"] for x in ("age", "year", "school", "sex=m")] == [None] * 4
    alone, together = (model.test(x).to_dict()[0] for x in ("age = 0", "age + year = 0"))
    assert alone["estimate"] is None
    assert together["p_value"] == pytest.approx(plain["age"]["p_value"])
    assert "To predict new levels of id" in notes(model, "redundant")


def test_a_category_that_is_only_repeated_keeps_its_effects():
    model = fit(OLD[["sex", "hours", "y"]].assign(male=1.0 * (OLD.sex == "m")))
    assert model.coef_[-1] == 0 and "new levels" not in notes(model, "redundant")


def test_the_interval_is_that_of_the_prediction():
    model = fit(errors="classic")
    known = np.ptp(model.predict_interval(OLD[:1], "confidence"))
    design = np.c_[pd.get_dummies(OLD.id).to_numpy(float), OLD.year - 2000, OLD.hours]
    per_unit = known / np.linalg.norm(design[0] @ np.linalg.pinv(design))
    wanted = per_unit * np.linalg.norm(in_two_steps(OLD, NEW), axis=1)
    assert_allclose(np.ptp(model.predict_interval(NEW, "confidence"), axis=0), wanted)


def test_saved_served_and_explained(tmp_path):
    model, path = fit(), tmp_path / "m.json"
    model.save(path)
    loaded, wanted = sw.load(path), model.predict(NEW)
    assert entries(loaded) == entries(model)
    assert_allclose(loaded.predict(NEW[:1].to_dict("records")), wanted[:1])
    assert_allclose(sum(loaded.explain(NEW).values()), wanted)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"moved": [[0.0]]}))
    with pytest.raises(sw.ModelFileError, match="moved"):
        sw.load(path)


def test_in_exports(engine):
    engine.check(fit(), NEW[COLUMNS])


def test_in_folds():
    figures = fit(folds=5).summary().to_dict()["held_out"]
    assert figures["new_levels"]["r2"] > 0.8


@pytest.mark.parametrize(
    ("target", "options"), [("y", {}), ("y", {"absorb": "id"}), ("y ~ C(id) + hours", {})]
)
def test_a_slope_that_misleads_between_levels_is_a_worry(target, options):
    def crossed(rows):
        """Those who work longer earn less, though each earns more by working longer."""
        return rows[["id"]].assign(hours=rows.hours + 3 * rows.school, y=rows.hours - rows.school)

    old, new = crossed(OLD).assign(y=lambda x: x.y + np.sin(x.index) / 3), crossed(NEW)
    model = fit(old, target, folds=5, **options)
    assert "without id" in notes(model, "new_levels")
    assert model.score(new, new.y) < 0 < fit(old.drop(columns="id")).score(new, new.y)


def test_levels_that_nothing_else_explains_are_no_worry():
    for columns in (COLUMNS, ["id"], ["id", "sex"]):
        assert not notes(fit(OLD[[*columns, "y"]], folds=5), "new_levels")
