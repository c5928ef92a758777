"""A label has one meaning, in the training file and in later ones, on every route."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import notes

import slopewise as sw
from slopewise.data.loading import filling
from slopewise.terms.columns import Labels
from slopewise.terms.features import Feature
from slopewise.terms.surveys import Survey, learn_feature

ROWS = 240
X, NOISE = np.random.default_rng(0).standard_normal((2, ROWS))


def cycle(*values):
    return np.resize(np.array(values), ROWS)


@pytest.fixture(params=["file", "frame", "stream"])
def fit(request, tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 1)

    def run(columns, **options):
        frame = pd.DataFrame(columns).assign(padding="x" * 200)
        frame.to_csv(tmp_path / "d.csv", index=False)
        data = frame if request.param == "frame" else tmp_path / "d.csv"
        memory = "100kB" if request.param == "stream" else None
        model = sw.fit(data, "y", folds=0, ignore="padding", memory=memory, **options)
        assert ("streamed" in notes(model, "reading")) == (request.param == "stream")
        return model

    return run


@pytest.mark.parametrize(
    "labels",
    [("BB", "Bb", "bb"), ("AABB", "AaBb", "aabb"), ("1.1", "1.10", "2"), ("mW", "MW", "kW")],
)
def test_short_codes_stay_apart_whatever_the_target(fit, labels):
    for means in ([0, 5, 9], [0, 0, 0]):
        model = fit({"g": cycle(*labels), "y": cycle(*means) + NOISE / 9}, categorical="g")
        assert_allclose(model.predict({"g": list(labels)}), means, atol=0.05)
        assert len(model.terms_) == 2 and "kept apart" in notes(model, "similar_levels")
    assert set(fit({"x": X, "y": cycle(*labels)}, categorical="y").classes_) == set(labels)


@pytest.mark.parametrize(
    "labels",
    [
        ("Male", "MALE", "PhD", "phd"),
        ("Y", "y", "N", "n"),
        ("No", "no", "Mild", "mild "),
        (">50K", ">50K.", "<=50K", "<=50K."),
    ],
)
def test_words_merge_whatever_the_target(fit, labels):
    for means in ([0, 3, 6, 9], [0, 0, 0, 0]):
        assert len(fit({"g": cycle(*labels), "y": cycle(*means) + NOISE}).terms_) == 1
        assert len(fit({"x": cycle(*means) + NOISE, "y": cycle(*labels)}).classes_) == 2


def test_slips_of_typing_merge_and_that_is_said(fit):
    model = fit(
        {
            "g": cycle("Male", "Female", " male", "FEMALE.", "Male", "Female"),
            "y": cycle(0, 3) + NOISE,
        }
    )
    assert model.terms_ == ["g=Male"]
    assert "'Male' and 'male'" in notes(model, "merged_levels")


def test_classes(fit):
    assert list(fit({"x": X, "y": cycle("BB", "Bb", "bb")}).classes_) == ["BB", "Bb", "bb"]
    assert len(fit({"x": X + cycle(0, 2, 4, 0), "y": cycle("AA", "Aa", "aa", "B")}).classes_) == 4
    # Two years' files may spell the answers differently, and differ in much else.
    spelled = np.where(X > -0.3, cycle("Yes", "No"), cycle("YES", "NO"))
    assert list(fit({"x": X, "y": spelled}).classes_) == ["No", "Yes"]


def test_a_dataframe_s_own_levels_are_kept():
    levels = pd.Categorical(cycle("a", "A", "?", "b"), ["b", "a", "A", "?"])
    assert sw.fit({"g": levels, "y": NOISE}, folds=0).terms_ == ["g=a", "g=A", "g=?"]
    told = sw.fit({"g": levels, "y": NOISE}, folds=0, missing_values="?")
    assert told.terms_[-1] == "g=(missing)"


@pytest.mark.parametrize(
    ("others", "word", "is_level"),
    [
        (("EU", "AS"), "NA", True),
        (("Cl", "Mg"), "Na", True),
        (("LAX", "JFK"), "NAN", True),
        (("EMEA", "APAC"), "NA", True),
        (("YES", "NO"), "NA", False),
        (("red", "tan"), "nan", False),
        (("Europe", "Asia"), "NA", False),
    ],
)
def test_na_among_codes_of_its_shape(fit, others, word, is_level):
    model = fit({"g": cycle(*others, word), "y": cycle(0, 0, 9) + NOISE / 9})
    assert model.terms_[-1].endswith("(missing)") != is_level
    assert_allclose(model.predict({"g": [word]}), [9], atol=0.1)


def test_na_is_judged_by_all_rows(fit):
    labels = np.where(np.arange(ROWS) < 100, "NA", cycle("EU", "AS", "NA"))
    assert list(fit({"x": X, "y": labels}).classes_) == ["AS", "EU", "NA"]


@pytest.mark.parametrize("trained", [(False, True), ("no", "yes"), ("N", "Y")])
def test_yes_and_no_in_other_words(fit, trained):
    model = fit({"flag": cycle(*trained), "y": cycle(0, 9) + NOISE / 99})
    for later in ([1, 0], [True, False], ["YES", "no"], ["t", "f"]):
        assert_allclose(model.predict({"flag": later}), [9, 0], atol=0.01)


def test_a_later_file_s_full_stops(fit):
    labels = np.where(X + NOISE > 0, ">50K", "<=50K")
    model = fit({"x": X, "y": labels})
    assert model.evaluate({"x": X, "y": np.char.add(labels, ".")}) == model.evaluate(
        {"x": X}, labels
    )


def test_float32_levels_match_their_text():
    model = sw.fit(
        {"g": cycle(0.1, 0.7).astype("f4"), "y": cycle(1, 2) + NOISE / 99}, categorical="g"
    )
    assert model.terms_ == ["g=0.7"]
    assert_allclose(model.predict({"g": ["0.1", "0.70"]}), [1, 2], atol=0.01)


def test_identifiers_are_judged_by_all_rows(fit):
    columns = {
        "customer": [f"c{row % 60}" for row in range(ROWS)],
        "remark": ["none yet" if row < 80 else f"text {row}" for row in range(ROWS)],
        "visit": np.arange(ROWS) % 120 + 1,
        "shop_id": cycle(7, 3, 11),
        "y": NOISE,
    }
    done = fit(columns).summary().to_dict()["columns"]
    assert done["customer"].startswith("a category of 60") and done["visit"] == "a number"
    assert done["remark"].startswith("left out") and done["shop_id"].startswith("a category of 3")


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (20 + X.round(), 999999),
        (20 + X, -99),
        (cycle(1, 2, 3, 4, 5, 2, 3), 9),
        (X * 9, -200),
        (X, -999.25),
        (X, 9.96921e36),
    ],
)
def test_codes_for_missing_are_named(fit, values, code):
    columns = {"v": np.where(np.arange(ROWS) % 20 == 19, code, values), "y": NOISE}
    with pytest.warns(sw.SlopewiseWarning, match=re.escape(f"--missing-values {code}")):
        fit(columns)
    assert not notes(fit(columns, missing_values=[code]), "missing_code")


def test_ordinary_extremes_are_no_codes(fit):
    columns = {
        "a": np.arange(ROWS) % 100,
        "b": cycle(-1, 0, 1),
        "c": np.exp(3 * X),
        "price": cycle(1.99, 2.99, 9.99, 99.99),
        "y": NOISE,
    }
    assert not notes(fit(columns), "missing_code")


def test_values_far_outside_the_training_range_are_counted(fit):
    model = fit({"width": X, "y": X + NOISE})
    model.predict({"width": [9, -9]})
    with pytest.warns(sw.SlopewiseWarning, match=r"width \(2 rows"):
        model.predict({"width": [4000, 1, -300]})


@pytest.mark.parametrize(
    ("values", "model", "advice"),
    [
        ((50, 60, 70), "linear", "softmax"),
        ((0, 25, 50), "linear", "softmax"),
        ((0, 1, 2), "softmax", "linear"),
        ((-1, 0, 1), "softmax", "linear"),
        ((2, 4), "logistic", None),
    ],
)
def test_whole_numbers_as_a_target(fit, values, model, advice):
    found = fit({"x": X, "y": cycle(*values)})
    assert found.summary().to_dict()["model"] == model
    assert (f"--model {advice}" if advice else "") in notes(found, "model_choice")


def test_yes_and_no_as_amounts(fit):
    found = fit({"x": X, "y": np.where(X + NOISE > 0, "yes", "no")}, model="linear")
    assert found.coef_ == pytest.approx(np.polyfit(X, X + NOISE > 0, 1)[0])


@pytest.mark.parametrize("declared", [False, True])
def test_very_many_labels_are_found_like_a_few(declared):
    names = [f"é{at}" for at in range(10_000)]
    survey = Survey.of(Labels(np.arange(1, 10_000), names, declared), None)
    feature = learn_feature(Feature(name="x", kind="category"), survey)
    assert list(feature.levels) == (names[1:] if declared else sorted(names[1:]))
    new = Labels(np.array([5, 0, 10_000, 10_001, -1]), [*names, " É7", "other", "unused"])
    found = [[*feature.levels, None][code] for code in feature.codes(new)]
    assert found == ["é5", None, "é7", None, None]
