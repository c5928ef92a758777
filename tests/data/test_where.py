"""``where`` gives the fit of the rows that it names, by every route."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from support import PENGUINS, notes

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


def people(rows=300):
    generator = np.random.default_rng(0)
    x = generator.standard_normal(rows)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(6 * np.arange(rows), "h"),
            "age": np.where(generator.random(rows) < 0.1, np.nan, generator.integers(9, 40, rows)),
            "region": generator.choice(["EU", "eu", "US", "it's", None], rows),
            "member": generator.random(rows) < 0.5,
            "x": x,
            "y": x + generator.standard_normal(rows),
        }
    )


@pytest.mark.parametrize(
    ("where", "chosen"),
    [
        (
            "age >= 18 & region != 'EU'",
            lambda t: (t.age >= 18) & t.region.notna() & t.region.ne("EU"),
        ),
        ('age > 30 | region == "it\'s"', lambda t: (t.age > 30) | (t.region == "it's")),
        ("!(age > 30 & member)", lambda t: (t.age <= 30) | ~t.member),
        ("!region %in% c('EU', 'US')", lambda t: ~t.region.isin(["EU", "US"])),
        (
            "is.na(age) || age %in% c(10:12, 30)",
            lambda t: t.age.isna() | t.age.isin([10, 11, 12, 30]),
        ),
        ("member == TRUE & log(age) > x", lambda t: t.member & (np.log(t.age) > t.x)),
        ("'2020-01-05 06:00' <= day & day < '2020-02-01'", lambda t: t.index.isin(range(17, 124))),
    ],
)
def test_it_keeps_the_rows_that_r_would(where, chosen, saved):
    table = people()
    rows = table[chosen(table)]
    for data in (table, saved(table.to_csv(index=False))):
        model = sw.fit(data, "y ~ x", where=where, folds=0)
        assert_allclose(model.coef_, np.polyfit(rows.x, rows.y, 1)[0])
        assert f"Kept {len(rows)} of 300 rows" in notes(model, "where")


def test_streaming_and_dask_agree_with_memory_where_early_parts_keep_nothing(saved):
    table = people(3200)
    table["day"] = table.day.dt.strftime("%d/%m/%Y")
    path, where = saved(table.to_csv(index=False)), "day >= '2022-01-01' & region != 'US'"
    formula = "I(y > 0 | age > 35) ~ poly(x, 2) + region"
    model = sw.fit(path, formula, where=where, folds=0)
    streamed = sw.fit(path, formula, where=where, folds=0, memory="100kB")
    assert "streamed" in notes(streamed, "reading")
    for other in (streamed, sw.fit(dd.from_pandas(table, 4), formula, where=where, folds=0)):
        assert other.terms_ == model.terms_
        assert_allclose(other.coef_, model.coef_, rtol=1e-7)
        assert notes(other, "where") == notes(model, "where")
        rows = [
            x.summary().to_dict()["statistics"]["influential"][0]["row"] for x in (other, model)
        ]
        assert rows[0] == rows[1] > 2900
    assert "a missing value leaves that unknown" in notes(model, "where")
    with pytest.raises(sw.InputError, match="Kept 0 of 3,200 rows"):
        sw.fit(path, formula, where="age > 99", memory="100kB")


def test_rows_that_are_left_out_have_no_say(saved):
    table = people().astype({"y": object}).assign(x=lambda t: np.exp(t.x))
    table.loc[~table.member, ["x", "y", "region"]] = -1, "refused", "elsewhere"
    model = sw.fit(saved(table.to_csv(index=False)), "y ~ log(x) + region", where="member")
    assert "region=elsewhere" not in model.terms_
    table.loc[row := table.index[table.member][-1], "x"] = 0
    with pytest.raises(sw.InputError, match=f"Line {row + 2}: log"):
        sw.fit(saved(table.to_csv(index=False)), "y ~ log(x)", where="member")


def test_a_damaged_row_counts_as_damaged(saved):
    path = saved("a,x,y\n1,1,2\n0,2,3\nbad,3,3\n1,4,6\n1,5,5\n1,6,9\n")
    with pytest.raises(sw.InputError, match="Line 4, column 'a'"):
        sw.fit(path, "y ~ x", where="a > 0")
    model = sw.fit(path, "y ~ x", where="a > 0", skip_bad_rows=True, folds=0)
    assert "Kept 4 of 6" in notes(model, "where") and "Line 4" in notes(model, "bad_rows")


def test_a_stata_file_is_chosen_by_code_or_by_label(tmp_path):
    table = people()[["member", "x", "y"]].astype({"member": int})
    labels = {"member": {0: "guest", 1: "member"}}
    pyreadstat.write_dta(table, path := tmp_path / "t.dta", variable_value_labels=labels)
    for where in ("member == 1", "member == 'member'"):
        model = sw.fit(path, "y ~ x", where=where, folds=0)
        assert model.summary().to_dict()["rows"] == table.member.sum()


def test_predictions_are_of_all_rows_and_analyses_of_the_chosen(cli):
    words = ["--formula", "sex ~ species + body_mass_g", "--where", "species != 'Gentoo'"]
    assert cli("fit", PENGUINS, *words, "-o", "m.json", "--json").json["where"] == words[-1]
    model, birds = sw.load("m.json"), pd.read_csv(PENGUINS)
    chosen = birds[birds.species != "Gentoo"]
    assert len(model.predict(birds)) == len(birds)
    pd.testing.assert_frame_equal(model.margins(birds).to_frame(), model.margins(chosen).to_frame())
    found = model.diagnostics(birds).to_frame()
    assert found.leverage.sum() == pytest.approx(3)
    assert found.fitted.isna().equals(birds.species == "Gentoo")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("agee > 3", "Did you mean 'age'"),
        ("region != 'USA'", "no level of 'region' called 'USA'. Did you mean 'US'"),
        ("region == 'USA'", "no level of 'region' called 'USA'"),
        ("region == ''", "is.na"),
        ("age > 99", "no rows to fit. Kept 0 of 300"),
        ("age", "must be true or false"),
        ("18 <= age <= 30", "two comparisons"),
        ("age = 18", "write =="),
        ("age > 18 and member", "Write & for and"),
        ("age > 18, member", "one condition"),
        ("day > 2020-01-31", "goes in quotes"),
        ("day > '31/01/2020'", "a date such as"),
        ("open(x)", "no function"),
        (np.ones(300, bool), "must be text"),
    ],
)
def test_what_cannot_be_meant_is_refused(where, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fit(people(), "y ~ x", where=where)
