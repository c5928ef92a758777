"""A Stata, SPSS or SAS file is read by its own formats, labels, measures and weight."""

import datetime as dt
import json
import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from routes import cells, whole
from support import notes

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore:.*gives the target away")
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}
MOMENT = dt.datetime(2021, 8, 17, 13, 30)
DAY = MOMENT.replace(hour=0, minute=0)
DAYS = (DAY - dt.datetime(1960, 1, 1)).days
SECONDS = (MOMENT - dt.datetime(1960, 1, 1)).total_seconds()
SPSS_SECONDS = (MOMENT - dt.datetime(1582, 10, 14)).total_seconds()
NOISE = np.random.default_rng(0).normal(size=60)


@pytest.fixture
def written(tmp_path):
    def write(name, columns, **about):
        WRITERS[name[-3:]](pd.DataFrame(columns), tmp_path / name, **about)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("kind", "display", "stored", "meant"),
    [
        *(("dta", x, DAYS, DAY) for x in ("%td", "%-td", "%d", "%tdMon_dd,_CCYY", "%dM_d,_CY")),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 1000 * SECONDS, MOMENT),
        ("dta", "%tcHH:MM", 1000 * SECONDS, MOMENT.time()),
        ("dta", "%tw", 61 * 52 + 2, dt.datetime(2021, 1, 15)),
        ("dta", "%tm", 61 * 12 + 7, dt.datetime(2021, 8, 1)),
        ("dta", "%tq", -1, dt.datetime(1959, 10, 1)),
        ("dta", "%th", 123, dt.datetime(2021, 7, 1)),
        ("dta", "%ty", 2021, 2021),
        *(("sav", x, SPSS_SECONDS, DAY) for x in ("EDATE10", "QYR8", "MOYR8", "WKYR10")),
        ("sav", "DATETIME20", SPSS_SECONDS, MOMENT),
        *(("xpt", x, DAYS, DAY) for x in ("DATE9.", "MONYY7.", "WORDDATE18.", "YYQ6.")),
        *(("xpt", x, SECONDS, MOMENT) for x in ("DATETIME20.", "DTDATE9.", "E8601DZ25.")),
        ("xpt", "COMMA9.", 5, 5),
    ],
)
def test_display_formats(kind, display, stored, meant, written):
    path = written(f"t.{kind}", {"v": [stored, np.nan]}, variable_format={"v": display})
    assert cells(whole(path))["v"] == [meant, None]


@pytest.mark.parametrize(
    ("kind", "display", "hour"),
    [
        ("sav", "TIME8", 3600),
        ("sav", "DTIME11", 3600),
        ("xpt", "HHMM6.", 3600),
        ("dta", "%tcHH:MM", 3.6e6),
    ],
)
def test_a_time_does_not_wrap_around(kind, display, hour, written):
    hours = 2.5 * np.arange(-3, 37)
    path = written(f"t.{kind}", {"v": hours * hour, "y": hours}, variable_format={"v": display})
    assert_allclose(sw.fit(path, "y", folds=0).coef_, [1])


def test_a_model_of_numbers_gets_the_numbers_that_are_stored(written):
    model = sw.fit({"v": np.arange(60.0), "y": np.arange(60) + NOISE}, "y", folds=0)
    later = {"v": [10.0, 20.0]}
    for about in (
        {"variable_format": {"v": "%tm"}},
        {"variable_value_labels": {"v": {10: "low", 20: "high"}}},
    ):
        assert_allclose(model.predict(written("t.dta", later, **about)), model.predict(later))


@pytest.mark.parametrize("files", [1, 2])
def test_labelled_ratings_have_the_order_and_the_numbers_of_their_codes(files, written):
    x = np.linspace(-2, 2, 60)
    y, words = np.digitize(x + NOISE, [-1, 1]) + 1.0, ["seldom", "often", "always"]
    for at in range(files):
        part = {"x": x[at::files], "y": y[at::files]}
        path = written(f"{at}.sav", part, variable_value_labels={"y": dict(enumerate(words, 1))})
    assert list(sw.fit(path.parent, "y", model="ordinal", folds=0).classes_) == words
    linear = sw.fit(path.parent, "y", model="linear", folds=0)
    assert_allclose(linear.coef_, np.polyfit(x, y, 1)[:1])


@pytest.mark.parametrize("missing", ["-1", "Refused"])
def test_a_labelled_code_among_amounts_is_named(missing, written):
    v = np.resize(np.arange(-1, 9, dtype="int32"), 60)
    y = v + NOISE
    path = written("t.dta", {"v": v, "y": y}, variable_value_labels={"v": {-1: "Refused"}})
    assert "-1 'Refused'" in notes(sw.fit(path, "y", folds=0), "reading_choice")
    model = sw.fit(path, "y", folds=0, missing_values=missing, missing="drop")
    assert_allclose(model.coef_, np.polyfit(v[v >= 0], y[v >= 0], 1)[:1])
    assert not notes(model, "reading_choice")


def test_whole_numbers_that_are_declared_nominal_are_a_category(written):
    columns = {"g": np.arange(60.0) % 3, "v": NOISE, "n": np.arange(60.0) % 4, "y": NOISE[::-1]}
    path = written("t.sav", columns, variable_measure={"g": "nominal", "v": "nominal"})
    assert list(sw.fit(path, "y", folds=0).terms_) == ["g=1", "g=2", "v", "n"]


@pytest.fixture
def weighted(written):
    def write(width=1, slot=4):
        columns = {"note": "a" * width, "x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [8, 2, 3, 7]}
        content = bytearray((path := written("t.sav", columns)).read_bytes())
        struct.pack_into("<i", content, 76, slot)
        path.write_bytes(content)
        return path

    return write


@pytest.mark.parametrize(("width", "slot"), [(1, 4), (20, 6), (255, 35), (256, 36), (300, 41)])
def test_the_weight_is_found_after_strings_of_any_width(width, slot, weighted):
    assert whole(weighted(width, slot)).weight == "n"


def test_a_file_is_fitted_with_its_weight_unless_that_is_ignored(weighted):
    model = sw.fit(weighted(), "y ~ x", folds=0)
    assert_allclose(model.coef_.ravel(), [np.log(7 / 3 * 8 / 2)])
    assert "its weight is 'n'" in notes(model, "reading")
    assert_allclose(sw.fit(weighted(), "y", ignore="n,note", folds=0).coef_, 0, atol=1e-9)


@pytest.mark.parametrize("version", [13, 15])
def test_a_remembered_encoding_is_for_files_that_are_not_unicode(version, written):
    def write(labels, version):
        path = written(f"{version}.dta", {"g": labels * 30, "y": NOISE}, version=version)
        if version < 14:  # the writer knows only UTF-8
            path.write_bytes(path.read_bytes().replace(b"WEST", "Омск".encode("cp1251")))
        return path

    model = sw.fit(write(["WEST", "east"], 13), "y", encoding="cp1251", folds=0)
    later = write(["WEST" if version < 14 else "Омск", "east"], version)
    assert_allclose(model.predict(later)[:2], [NOISE[::2].mean(), NOISE[1::2].mean()])


def encoded(written, codes, labels, name="t.dta", **others):
    about = {"variable_value_labels": {"v": dict(enumerate(labels, 1))}}
    return written(name, {"v": np.array(codes, "int32"), **others}, **about)


@pytest.mark.parametrize(
    ("labels", "meant"), [(["0", "1", "2"], [0, 1, 2]), (["Yes", "No", "Y"], [1, 0, 1])]
)
def test_labels_that_spell_numbers_are_the_values(labels, meant, written):
    v = np.resize(meant, 60)
    path = encoded(written, np.resize([1, 2, 3], 60), labels, y=v + NOISE)
    model = sw.fit({"v": v, "y": v + NOISE}, "y", folds=0)
    assert_allclose(model.predict(path), model.predict({"v": v}))
    as_target = sw.fit(path, "v", model="linear", folds=0)
    assert_allclose([*as_target.coef_, as_target.intercept_], np.polyfit(v + NOISE, v, 1))


@pytest.mark.parametrize("labels", [["0", "1", "2"], ["0", "1", "2", "3 or more"]])
def test_a_code_without_a_number_among_such_labels_is_refused(labels, written):
    model = sw.fit({"v": np.arange(60) % 3, "y": NOISE}, "y", folds=0)
    with pytest.raises(sw.InputError, match="Row 3, column 'v'"):
        model.predict(encoded(written, [1, 2, 4], labels))


@pytest.mark.parametrize("name", ["t.dta", "t.sav"])
@pytest.mark.parametrize(
    ("labels", "levels"),
    [("abc", ["a", "b", "c"]), ("abc", [1, 2, 3]), ("024", [0, 2, 4])],
)
def test_codes_are_matched_to_the_levels_that_were_learned(name, labels, levels, written):
    model = sw.fit({"v": levels * 20, "y": NOISE}, "y", categorical="v", folds=0)
    means = NOISE.reshape(20, 3).mean(axis=0)
    assert_allclose(model.predict(encoded(written, [1, 2, 3], labels, name)), means)
    with pytest.warns(sw.SlopewiseWarning, match="4"):
        found = model.predict(encoded(written, [1, 2, 3, 4], labels, name))
    assert_allclose(found, [*means, NOISE.mean()])


def test_levels_that_were_the_numbers_under_a_date_format(written):
    model = sw.fit({"v": [720, 721] * 30, "y": NOISE}, "y", categorical="v", folds=0)
    later = written("t.dta", {"v": [720.0, 721.0]}, variable_format={"v": "%tm"})
    assert_allclose(model.predict(later), NOISE.reshape(30, 2).mean(axis=0))


@pytest.mark.filterwarnings("ignore:.*outside")
@pytest.mark.parametrize(("version", "hours"), [(2, 6), (3, 30)])
def test_times_wrap_around_only_for_a_model_of_format_2(version, hours, written, tmp_path):
    def times(v):
        return written("t.sav", {"v": 3600 * v, "y": v}, variable_format={"v": "TIME8"})

    sw.fit(times(np.arange(24.0)), "y", folds=0).save(saved := tmp_path / "m.json")
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"version": version}))
    assert_allclose(sw.load(saved).predict(times(np.array([30.0]))), [hours])
