"""Files as their publishers left them, beside a careful scikit-learn pipeline."""

import pytest
from support import shared, shared_cases

COLIC = ",".join(f"x{n + 1}" for n in (0, 1, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 20))
OPTIONS = {
    "AirQualityUCI.csv": ["--missing-values", "-200", "--categorical", "Time"],
    "bank-additional.csv": ["--skip-bad-rows"],
    "horse-colic.csv": ["--ignore", "x3,x23,x25,x26,x27,x28", "--categorical", COLIC],
}


@pytest.mark.parametrize("case", shared_cases("wild/expected.json", "files"))
def test_wild_files(case, cli):
    path, target = shared("wild") / case["name"], case["target"]
    target = f"x{target + 1}" if isinstance(target, int) else target
    options = OPTIONS.get(case["name"], [])
    run = cli("fit", path, "--target", target, *options, "--json", "-o", "m.json")
    assert f"Read {case['rows']:,} rows of {case['columns']} columns" in run.err
    assert run.json["held_out"]["rows"] == case["rows_with_target"]
    assert run.json["held_out"][case["metric"]] >= case["score"] - case["fold_sd"]
    predicted = cli("predict", "m.json", path, *(set(options) & {"--skip-bad-rows"}))
    assert len(predicted.out.splitlines()) == 1 + case["rows"]


def test_the_short_row_is_named(cli):
    run = cli("fit", shared("wild") / "bank-additional.csv")
    assert run.status == 2 and "Line 782 has 20 values where the table has 21" in run.err


@pytest.mark.parametrize(
    ("name", "model", "rows"),
    [
        ("01-test-score", "linear", 25),
        ("02-stock_daily", "linear", 732),
        ("03-diabetes", "logistic", 759),
        ("04-zoo", "softmax", 101),
    ],
)
def test_course_files_work_as_they_are(cli, name, model, rows):
    path = shared("course") / f"data-{name}.csv"
    summary = cli("fit", path, "-o", "m.json", "--json").json
    assert (summary["model"], summary["rows"], summary["converged"]) == (model, rows, True)
    assert summary["coefficients"][1]["term"] == ("Open" if "stock" in name else "x1")
    assert summary["fit"] == ("shrunk" if model == "softmax" else "classical")
    evaluated = cli("evaluate", "m.json", path, "--json").json
    figures = {key: x for key, x in summary["train"].items() if isinstance(x, int | float)}
    assert ("rmse" if model == "linear" else "log_loss") in figures
    assert {key: evaluated[key] for key in figures} == pytest.approx(figures)
