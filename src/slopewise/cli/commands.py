"""The commands and their options. The work is in ``actions``, which is loaded only to run one."""

from typing import Annotated, Any

import typer

from slopewise import __version__
from slopewise.cli import options as shared
from slopewise.cli.options import (
    COLUMNS,
    DECISIONS,
    DESCENT,
    MODEL,
    OUTPUT,
    SCALE,
    STATISTICS,
    option,
)

app = typer.Typer(
    help="Linear, logistic and softmax regression, from a file to a model in one command.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
Text = str | None
Number = float | None
Whole = int | None


def _run(action: str, arguments: dict[str, Any]) -> None:
    from slopewise.cli import actions, terminal

    given = {name: value for name, value in arguments.items() if value is not None}
    terminal.run(getattr(actions, action), given)


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"slopewise {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def fit(
    data: shared.Data,
    target: Annotated[
        Text, option(COLUMNS, "The column to predict; the last unless given.", metavar="COL")
    ] = None,
    model: Annotated[
        Text, option(MODEL, "Chosen by the target unless given.", metavar="linear|logistic|softmax")
    ] = None,
    output: Annotated[
        Text, option(OUTPUT, "Save the model.", "-o", "--output", metavar="MODEL.json")
    ] = None,
    report: shared.Report = None,
    learning_curve: Annotated[
        bool, option(OUTPUT, "Add a learning curve to the report.", "--learning-curve")
    ] = False,
    as_json: shared.AsJson = False,
    features: Annotated[Text, option(COLUMNS, "Use only these columns.", metavar="COLS")] = None,
    ignore: Annotated[Text, option(COLUMNS, "Leave these columns out.", metavar="COLS")] = None,
    categorical: Annotated[
        Text, option(COLUMNS, "Treat these columns as categories.", metavar="COLS")
    ] = None,
    reference: Annotated[
        Text, option(COLUMNS, "Reference levels, such as rank=4,sex=male.", metavar="PAIRS")
    ] = None,
    terms: Annotated[
        Text,
        option(COLUMNS, "Powers and interactions, such as age^2,wool:tension.", metavar="TERMS"),
    ] = None,
    degree: Annotated[
        Whole, option(COLUMNS, "Add all products of up to N numeric columns.", metavar="N")
    ] = None,
    missing: Annotated[
        Text, option(COLUMNS, "What to do about missing values.", metavar="impute|drop|error")
    ] = None,
    drop_outliers: Annotated[
        bool, option(COLUMNS, "Train without far-out rows, and list them.", "--drop-outliers")
    ] = False,
    weights: Annotated[Text, option(COLUMNS, "The column of row weights.", metavar="COL")] = None,
    offset: Annotated[
        Text, option(COLUMNS, "A column added to the score as it is.", metavar="COL")
    ] = None,
    alpha: Annotated[
        Text, option(MODEL, "The penalty's strength.", metavar="auto|cv|NUMBER")
    ] = None,
    l1_ratio: Annotated[
        Number, option(MODEL, "0 is ridge, 1 lasso, between elastic net.", metavar="R")
    ] = None,
    penalty_factor: Annotated[
        Text, option(MODEL, "Each column's share of the penalty, such as age=0.", metavar="PAIRS")
    ] = None,
    cv_rule: Annotated[
        Text, option(MODEL, "Which strength --alpha cv takes.", metavar="best|1se")
    ] = None,
    scale: Annotated[
        Text,
        option(
            MODEL, "The columns that the penalty and descent see.", metavar="standard|minmax|none"
        ),
    ] = None,
    fit_intercept: Annotated[
        bool | None,
        option(MODEL, "Whether to fit an intercept.", "--fit-intercept/--no-fit-intercept"),
    ] = None,
    firth: Annotated[bool, option(MODEL, "Firth's method, for two classes.", "--firth")] = False,
    folds: Annotated[
        Whole, option(STATISTICS, "Folds for held-out figures: 5, or 0 for none.", metavar="N")
    ] = None,
    split: Annotated[
        Text, option(STATISTICS, "time tests later rows on earlier ones.", metavar="random|time")
    ] = None,
    groups: Annotated[
        Text, option(STATISTICS, "Keep rows with one label in one fold.", metavar="COL")
    ] = None,
    seed: Annotated[
        Whole, option(STATISTICS, "For folds, shuffling and random starts.", metavar="N")
    ] = None,
    errors: Annotated[
        Text, option(STATISTICS, "The kind of standard errors.", metavar="classic|hc0|hc1|hc3|none")
    ] = None,
    cluster: Annotated[
        Text, option(STATISTICS, "Cluster the standard errors by this column.", metavar="COL")
    ] = None,
    level: shared.Level = None,
    weight_kind: Annotated[
        Text, option(STATISTICS, "What weights mean.", metavar="counts|precision")
    ] = None,
    positive: Annotated[Text, option(DECISIONS, "The positive class.", metavar="CLASS")] = None,
    class_weight: Annotated[
        Text, option(DECISIONS, "balanced, or such as yes=5,no=1.", metavar="PAIRS")
    ] = None,
    threshold: Annotated[
        Text,
        option(DECISIONS, "A probability, or what to tune it for.", metavar="P|f1|youden|accuracy"),
    ] = None,
    solver: Annotated[
        Text, option(DESCENT, "auto is exact; descent is the course's.", metavar="auto|descent")
    ] = None,
    learning_rate: Annotated[Number, option(DESCENT, "0.01 unless given.", metavar="RATE")] = None,
    epochs: Annotated[Whole, option(DESCENT, "2000 unless given.", metavar="N")] = None,
    batch_size: Annotated[Whole, option(DESCENT, "All rows unless given.", metavar="N")] = None,
    shuffle: Annotated[
        bool | None, option(DESCENT, "Shuffle the rows in each epoch.", "--shuffle")
    ] = None,
    momentum: Annotated[Number, option(DESCENT, "From 0 to below 1.", metavar="M")] = None,
    decay_rate: Annotated[
        Number, option(DESCENT, "Multiply the rate by this ...", metavar="R")
    ] = None,
    decay_steps: Annotated[
        Whole, option(DESCENT, "... after every N updates.", metavar="N")
    ] = None,
    start: Annotated[Text, option(DESCENT, "The first weights.", metavar="zeros|random")] = None,
    print_every: Annotated[
        Whole, option(DESCENT, "Print the cost every N epochs.", metavar="N")
    ] = None,
    memory: shared.Memory = None,
    scheduler: Annotated[Text, option(SCALE, "Fit on a Dask cluster.", metavar="ADDRESS")] = None,
    device: Annotated[
        Text, option(SCALE, "Fit dense numbers on a GPU, such as cuda.", metavar="NAME")
    ] = None,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    date_order: shared.DateOrder = None,
    header: shared.Header = None,
    sheet: shared.Sheet = None,
    missing_values: shared.MissingValues = None,
    skip_bad_rows: shared.SkipBadRows = False,
) -> None:
    """Fit a model to a table, and say how good it is."""
    _run("fit", locals())


@app.command()
def predict(
    model: shared.SavedModel,
    data: shared.Data,
    output: Annotated[
        Text,
        option(
            OUTPUT, "Standard output unless given.", "-o", "--output", metavar="OUT.csv|OUT.parquet"
        ),
    ] = None,
    keep: Annotated[
        Text, option(OUTPUT, "Copy these columns to the output.", metavar="COLS")
    ] = None,
    interval: Annotated[
        bool,
        option(STATISTICS, "Add confidence and, if linear, prediction intervals.", "--interval"),
    ] = False,
    level: shared.Level = None,
    explain: Annotated[
        bool, option(OUTPUT, "Add each column's contribution to the score.", "--explain")
    ] = False,
    as_json: shared.AsJson = False,
    memory: shared.Memory = None,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    date_order: shared.DateOrder = None,
    header: shared.Header = None,
    sheet: shared.Sheet = None,
    missing_values: shared.MissingValues = None,
    skip_bad_rows: shared.SkipBadRows = False,
) -> None:
    """Write one prediction for each row, in order."""
    _run("predict", locals())


@app.command()
def evaluate(
    model: shared.SavedModel,
    data: shared.Data,
    report: shared.Report = None,
    as_json: shared.AsJson = False,
    memory: shared.Memory = None,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    date_order: shared.DateOrder = None,
    header: shared.Header = None,
    sheet: shared.Sheet = None,
    missing_values: shared.MissingValues = None,
    skip_bad_rows: shared.SkipBadRows = False,
) -> None:
    """Compare a model's predictions with a table's known answers."""
    _run("evaluate", locals())


@app.command()
def show(
    model: shared.SavedModel, level: shared.Level = None, as_json: shared.AsJson = False
) -> None:
    """Print the summary of a saved model."""
    _run("show", locals())


@app.command()
def export(
    model: shared.SavedModel,
    to: Annotated[str, option(OUTPUT, "The format.", metavar="onnx|sql")],
    output: Annotated[
        Text,
        option(
            OUTPUT, "SQL goes to standard output unless given.", "-o", "--output", metavar="OUT"
        ),
    ] = None,
    table: Annotated[
        Text, option(OUTPUT, "The table that the SQL reads; data unless given.", metavar="NAME")
    ] = None,
    dialect: Annotated[
        Text, option(OUTPUT, "duckdb unless given.", metavar="duckdb|postgresql|sqlite")
    ] = None,
    keep: Annotated[
        Text, option(OUTPUT, "Columns that the SQL passes through.", metavar="COLS")
    ] = None,
) -> None:
    """Write the whole model, encoding included, as ONNX or as one SQL SELECT."""
    _run("export", locals())
