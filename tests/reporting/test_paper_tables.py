"""Tables for a paper, and the forest plot."""

import csv
import io
import pickle
from functools import cache
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from support import PENGUINS, table_of

import slopewise as sw

BIRDS = pd.read_csv(PENGUINS).dropna()


@cache
def fit(formula, **options):
    return sw.fit(BIRDS, formula, folds=0, **options)


def logistic():
    small = fit("sex ~ bill_depth_mm + island")
    return {"small": small, "large": fit("sex ~ island + species * bill_depth_mm + C(year)")}


def cells(table):
    return table.sections()[0].rows


def terms(table):
    names = [row[0] for row in cells(table) if row[0]]
    return names[1 : names.index("model")]


def test_ratios_come_with_intervals_and_reference_levels():
    models = logistic()
    table = sw.table(models, ratios=True, digits=4, level=0.9)
    row = next(x for x in table.to_dict() if (x["model"], x["term"]) == ("small", "bill_depth_mm"))
    ratio, low, high = np.exp(row["estimate"] + np.array([0, -1, 1]) * 1.644854 * row["std_error"])
    assert [line[:2] for line in cells(table)[1:4]] == [
        ["bill_depth_mm", f"{ratio:.3f}***"],
        ["", f"({low:.3f}, {high:.3f})"],
        ["island=Biscoe", "reference"],
    ]
    assert "Odds ratios, with 90% intervals" in table and "male against female" in table
    errors = sw.table(models, ratios=True, intervals=False, digits=4)
    assert cells(errors)[2][1] == f"({ratio * row['std_error']:.4f})"


def test_keep_chooses_and_orders_the_terms_and_says_what_is_left():
    table = sw.table(logistic(), keep="C(year),bill_depth_mm,species=Gentoo")
    assert terms(table) == [f"C(year)={x}" for x in (2007, 2008, 2009)] + [
        "bill_depth_mm",
        "species=Gentoo",
    ]
    assert "Also adjusted in small for island." in table
    assert "species=Gentoo:bill_depth_mm" in terms(
        sw.table(logistic(), keep=["species", "bill_depth_mm"])
    )


def test_a_stata_files_labels_are_the_default_on_a_loaded_model(tmp_path):
    labels = {
        "sex": "Sex",
        "bill_depth_mm": "Bill depth (mm)",
        "body_mass_g": "Mass",
        "year": "Year",
    }
    rows = BIRDS.assign(sex=BIRDS.sex.replace("male", "m: 1"))
    pyreadstat.write_dta(rows, path := tmp_path / "t.dta", column_labels=labels)
    formula = "body_mass_g ~ sex * log(bill_depth_mm) + I(year > 2007)"
    sw.fit(path, formula, folds=0).save(tmp_path / "m.json")
    model = sw.load(tmp_path / "m.json")
    table = sw.table(model, labels={"sex=female": "Women", "intercept": "Constant"})
    assert cells(table)[0] == ["target", "Mass"]
    assert terms(table) == [
        "Constant",
        "Women",
        "Sex: m: 1",
        "log(Bill depth (mm))",
        "I(Year > 2007)",
        "Sex: m: 1 \N{MULTIPLICATION SIGN} log(Bill depth (mm))",
    ]
    assert terms(sw.table(model, labels=False))[-1] == "sex=m: 1:log(bill_depth_mm)"


def test_the_footer_names_what_is_absorbed_and_what_clusters():
    formula = "body_mass_g ~ bill_depth_mm"
    models = fit(formula, absorb="species,year", cluster="island"), fit(formula, groups="year")
    footer = {row[0]: row[1:] for row in cells(sw.table(models, labels={"island": "Island"}))}
    assert footer["absorbed"] == ["species, year", ""]
    assert footer["clusters"] == ["Island (3)", "year (3)"]


def test_the_footer_tells_models_apart_that_have_the_same_terms():
    quantiles = sw.table([fit("body_mass_g ~ sex", quantile=q) for q in (0.1, 0.9)])
    assert ["quantile", "0.1", "0.9"] in cells(quantiles)
    links = sw.table([fit("sex ~ bill_depth_mm", link=x) for x in ("cloglog", None)], ratios=True)
    assert ["figures", "hazard ratios", "odds ratios"] in cells(links)
    assert "Hazard ratios or odds ratios, with" in links


def test_mixed_models_have_the_aics_that_compare_gives():
    base = fit("body_mass_g ~ sex + (1 | species)")
    for terms, name in (("bill_depth_mm", "AIC"), ("(1 | island)", "AIC (REML)")):
        models = [base, fit(f"body_mass_g ~ sex + (1 | species) + {terms}")]
        wanted = [f"{aic:.1f}" for aic in sw.compare(*models).to_frame().aic]
        assert [name, *wanted] in cells(table := sw.table(models))
        assert ("full likelihood" in table) == (name == "AIC")


def test_text_stays_text_in_csv_and_word(tmp_path):
    label = '=HYPERLINK("x"), <w:p> & co'
    options = {"labels": {"bill_depth_mm": label}, "ratios": True, "digits": 9}
    header, _, first, *_ = csv.reader(io.StringIO(sw.table(logistic(), to="csv", **options)))
    assert header[:5] == ["term", "small odds ratio", "small 2.5%", "small 97.5%", "small p"]
    assert first[0] == f"'{label}"
    wanted = table_of(logistic()["small"])["bill_depth_mm"]
    keys = ("odds_ratio", "odds_ratio_low", "odds_ratio_high", "p_value")
    assert_allclose(list(map(float, first[1:5])), [wanted[key] for key in keys], rtol=1e-8)
    word = pickle.loads(pickle.dumps(sw.table(logistic(), to="docx", **options)))
    sw.table(logistic(), **options).save(tmp_path / "t.docx")
    for source in (io.BytesIO(word), str(tmp_path / "t.docx")):
        (table,) = docx.Document(source).tables
        assert [[cell.text for cell in row.cells] for row in table.rows][1:] == cells(word)
    assert cells(word)[1][0] == label


def test_the_command_writes_what_python_does(cli):
    models = logistic()
    for name, model in models.items():
        model.save(f"{name}.json")
    words = ["compare", "small.json", "large.json", "--ratios", "--keep", "island"]
    words += ["--labels", "island=Island, of three,island=Dream=A dream"]
    labels = {"island": "Island, of three", "island=Dream": "A dream"}
    options = {"ratios": True, "keep": "island", "labels": labels}
    assert cli(*words).out == f"{sw.table(models, **options)}\n"
    assert cli(*words, "-o", "t.tex").status == 0
    assert Path("t.tex").read_text() == f"{sw.table(models, to='latex', **options)}\n"
    assert "-o table.docx" in cli(*words, "--to", "docx").err
    assert "End its name in .csv" in cli(*words, "--to", "csv", "-o", "t.docx").err
    assert "would overwrite" in cli(*words, "-o", "small.json").err


def test_a_forest_plot_has_each_models_ratios():
    models = logistic()
    ax = sw.plot.coefficients(models, ratios=True, keep="island", ax=Figure().subplots())
    assert ax.get_xscale() == "log"
    for model, marks, bars in zip(models.values(), ax.lines[2:], ax.collections, strict=True):
        wanted = table_of(model)["island=Dream"]
        assert marks.get_xdata()[1] == pytest.approx(wanted["odds_ratio"])
        ends = wanted["odds_ratio_low"], wanted["odds_ratio_high"]
        assert_allclose(bars.get_segments()[1][:, 0], ends)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratios": True}, "linear model, whose coefficients are not the logarithms of ratios"),
        ({"keep": "specis"}, "Did you mean 'species'"),
        ({"keep": "year"}, "none is kept"),
        ({"labels": {"specis": "Species"}}, "Did you mean 'species'"),
        ({"labels": "Species"}, "must be a dict"),
        ({"to": "pdf"}, "to must be"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.table(fit("body_mass_g ~ species + species:year"), **options)
