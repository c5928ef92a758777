"""The command line's grammar. Nothing heavy is imported here, so that ``--help`` is quick."""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from slopewise import __version__
from slopewise.errors import InputError
from slopewise.support.translations import unknown_setting


class Option(NamedTuple):
    flags: str
    value: str  # how help shows it; empty for a switch, "on|off" for one with a --no- form
    help: str
    kind: Callable[[str], Any] = str
    is_required: bool = False


JSON = Option("--json", "", "Print JSON instead.")
REPORT = Option("--report", "OUT.html", "Write a self-contained HTML report.")
LEVEL = Option("--level", "P", "The level of intervals (0.95).", float)
MEMORY = Option("--memory", "SIZE", "Stream data that would need more, such as 500MB.")
KEEP = Option("--keep", "COLS", "Copy these columns to the output.")
AT = Option("--at", "VALUES", "Hold columns at these, such as age=30,50,sex=male.")
BY = Option("--by", "COL", "Separately for each level of this column.")
READING = [
    Option("--encoding", "NAME", "Such as cp949; detected unless given."),
    Option("--separator", "CHAR", "One character, tab or space."),
    Option("--decimal", "CHAR", "The decimal mark: . or ,"),
    Option("--date-order", "dmy|mdy|ymd", "How to read 01/02/24."),
    Option("--header", "on|off", "Whether the first row holds names."),
    Option("--sheet", "NAME", "A workbook's sheet, by name or number."),
    Option("--missing-values", "WORDS", "More words or numbers that mean missing."),
    Option("--skip-bad-rows", "", "Go on past damaged rows, and list them."),
]
LATER_READING = [
    *READING,
    Option("--first-index", "0|1", "Of a LIBSVM file, where it does not show.", int),
    MEMORY,
]
FIT = {
    "output": [
        Option("-o --output", "MODEL.json", "Save the model."),
        REPORT,
        Option("--learning-curve", "", "Add a learning curve to the report."),
        JSON,
    ],
    "columns": [
        Option("--target", "COL", "The column to predict (the last)."),
        Option("--formula", "FORMULA", "Such as 'log(y) ~ a*g + spline(x, 4)'."),
        Option("--features", "COLS", "Use only these columns."),
        Option("--ignore", "COLS", "Leave these columns out."),
        Option("--categorical", "COLS", "Treat these columns as categories."),
        Option("--text", "COLS", "Read these columns as words. Prose is, by default."),
        Option("--reference", "PAIRS", "Reference levels, such as rank=4,sex=male."),
        Option("--terms", "TERMS", "Powers and interactions: age^2,wool:tension."),
        Option("--degree", "N", "Add all products of up to N numeric columns.", int),
        Option("--missing", "auto|impute|drop|error", "What to do about missing values."),
        Option("--drop-outliers", "", "Train without far-out rows, and list them."),
        Option("--weights", "COL", "The column of row weights."),
        Option("--offset", "COL", "A column added to the score as it is."),
        Option("--exposure", "COL", "The time or size that each row's count is over."),
        Option("--trials", "COL", "The trials, whose successes the target counts."),
        Option("--order", "ORDERS", 'Levels from the lowest: "size=small<medium<large".'),
    ],
    "model": [
        Option(
            "--model",
            "NAME",
            "linear, logistic or softmax, as the target suggests; or poisson, negative-binomial, "
            "gamma, tweedie, probit, ordinal or huber.",
        ),
        Option("--power", "P", "Of a Tweedie model, between 1 and 2 (1.5).", float),
        Option("--flexible", "", "Learn a curve for each number, and pairs of columns."),
        Option("--alpha", "auto|cv|NUMBER", "The penalty's strength."),
        Option("--l1-ratio", "R", "0 is ridge, 1 lasso, between elastic net.", float),
        Option("--penalty-factor", "PAIRS", "Each column's share of the penalty: age=0."),
        Option("--cv-rule", "best|1se", "Which strength --alpha cv takes."),
        Option("--scoring", "NAME", "What --alpha cv chooses by, such as auc or mae."),
        Option("--scale", "auto|standard|minmax|none", "The data that penalty and descent see."),
        Option("--fit-intercept", "on|off", "Whether to fit an intercept."),
        Option("--firth", "", "Firth's method, for two classes."),
    ],
    "statistics": [
        Option("--test", "FILE", "Take the held-out figures from this file, not from folds."),
        Option("--folds", "N", "Folds for held-out figures (5); 0 for none.", int),
        Option("--split", "random|time", "time tests later rows on earlier ones."),
        Option("--groups", "COL", "Keep rows with one label in one fold and one cluster."),
        Option("--time", "COL", "Dates or numbers, for standard errors and --split time."),
        Option("--seed", "N", "For folds, shuffling and random starts (0).", int),
        Option("--errors", "KIND", "auto, classic, quasi, hc0, hc1, hc2, hc3, cr2, hac or none."),
        Option("--cluster", "COLS", "Cluster the standard errors by one column, or two."),
        Option("--absorb", "COLS", "Give each level an effect, and leave those unlisted."),
        LEVEL,
        Option("--margins", "", "Add each column's average marginal effect."),
        Option("--weight-kind", "counts|precision|sampling", "What the weights mean."),
    ],
    "decisions": [
        Option("--positive", "CLASS", "The positive class."),
        Option("--class-weight", "balanced|PAIRS", "Such as yes=5,no=1."),
        Option("--threshold", "P|f1|youden|accuracy", "A probability, or what to tune it for."),
    ],
    "gradient descent": [
        Option("--solver", "auto|descent", "auto is exact; descent is the course's."),
        Option("--learning-rate", "RATE", "The size of a step (0.01).", float),
        Option("--epochs", "N", "Passes over the rows (2000).", int),
        Option("--batch-size", "N", "Rows for each step (all).", int),
        Option("--shuffle", "", "Shuffle the rows in each epoch."),
        Option("--momentum", "M", "From 0 to below 1.", float),
        Option("--decay-rate", "R", "Multiply the rate by this ...", float),
        Option("--decay-steps", "N", "... after every N updates (1000).", int),
        Option(
            "--start", "zeros|random|MODEL.json", "The first weights, or a model to go on from."
        ),
        Option("--print-every", "N", "Print the cost and a few weights every N epochs.", int),
        Option("--warn", "on|off", "Whether to warn of a run that ends far from the minimum."),
    ],
    "large data": [
        MEMORY,
        Option("--scheduler", "ADDRESS", "Fit on a Dask cluster."),
        Option("--device", "NAME", "Fit dense numbers on a GPU, such as cuda."),
    ],
    "reading": READING,
}
PREDICT = {
    "output": [
        Option("-o --output", "OUT.csv|OUT.parquet", "Standard output unless given."),
        KEEP,
        Option("--exposure", "NUMBER|COL", "Predict for this exposure: 1 gives rates."),
        Option("--interval", "", "Add confidence and, if linear, prediction intervals."),
        LEVEL,
        Option("--explain", "", "Add each column's contribution to the score."),
        JSON,
    ],
    "reading": LATER_READING,
}
EXPORT = {
    "output": [
        Option("--to", "onnx|sql", "The format.", is_required=True),
        Option("-o --output", "OUT", "SQL goes to standard output unless given."),
        Option("--input-type", "float64|float32", "Of the numbers that ONNX takes (float64)."),
        Option("--table", "NAME", "The table that the SQL reads (data)."),
        Option("--dialect", "duckdb|postgresql|sqlite", "The SQL engine (duckdb)."),
        KEEP,
    ]
}
ARGUMENTS = {
    "data": "A file, a folder, a pattern, or - for standard input.",
    "model": "A model saved by fit.",
    "models": "Models saved by fit.",
    "column": "A category in the model.",
    "hypotheses": "Such as 'a = 2*b'. Names with spaces or signs go in `backticks`.",
}
_LISTS = ("COLS", "PAIRS", "TERMS", "ORDERS", "VALUES", "WORDS")
_REPEATED = ("models", "hypotheses")
COMMANDS = {
    "fit": ("Fit a model to a table, and say how good it is.", ["data"], FIT),
    "predict": ("Write one prediction for each row, in order.", ["model", "data"], PREDICT),
    "evaluate": (
        "Compare predictions with a table's known answers.",
        ["model", "data"],
        {"output": [REPORT, JSON], "reading": LATER_READING},
    ),
    "show": ("Print the summary of a saved model.", ["model"], {"output": [LEVEL, JSON]}),
    "export": ("Write the whole model as ONNX or as one SQL SELECT.", ["model"], EXPORT),
    "test": (
        "Test linear hypotheses about the coefficients.",
        ["model", "hypotheses"],
        {"output": [LEVEL, JSON]},
    ),
    "contrasts": (
        "Compare each pair of a category's levels.",
        ["model", "column"],
        {"output": [AT, BY, LEVEL, JSON]},
    ),
    "margins": (
        "Average each column's marginal effect over a table's rows.",
        ["model", "data"],
        {"output": [AT, BY, LEVEL, JSON], "reading": LATER_READING},
    ),
    "diagnostics": (
        "Write each training row's residual, leverage and Cook's distance.",
        ["model", "data"],
        {"output": [JSON], "reading": LATER_READING},
    ),
    "compare": (
        "Test models against each other, or tabulate their coefficients.",
        ["models"],
        {"output": [Option("--to", "markdown|latex|html", "Write the table for a paper."), JSON]},
    ),
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(
            **settings,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
            formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=32),
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


class _Joined(argparse.Action):
    """A list that is given twice has the items of both."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, values if earlier is None else f"{earlier},{values}")


def _action(option: Option) -> dict[str, Any]:
    if not option.value:
        return {"action": "store_true"}
    if option.value == "on|off":
        return {"action": argparse.BooleanOptionalAction}
    if option.value.rpartition("|")[2] in _LISTS:
        return {"metavar": option.value, "action": _Joined}
    return {"metavar": option.value, "type": option.kind, "required": option.is_required}


def _build() -> _Parser:
    about = "Linear, logistic and softmax regression, from a file to a model in one command."
    root = _Parser(prog="slopewise", description=about)
    root.add_argument("--version", action="version", version=f"slopewise {__version__}")
    commands = root.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for name, (purpose, arguments, groups) in COMMANDS.items():
        usage = f"%(prog)s {' '.join(arguments).upper()} [options]"
        parser = commands.add_parser(name, help=purpose, description=purpose, usage=usage)
        for argument in arguments:
            parser.add_argument(
                argument,
                metavar=argument.upper(),
                help=ARGUMENTS[argument],
                nargs="+" if argument in _REPEATED else None,
            )
        for title, options in groups.items():
            group = parser.add_argument_group(title)
            for option in options:
                group.add_argument(*option.flags.split(), help=option.help, **_action(option))
    return root


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """The command, and the options that were given."""
    groups = COMMANDS[words[0]][2] if words and words[0] in COMMANDS else {}
    values = {
        flag: one.value for group in groups.values() for one in group for flag in one.flags.split()
    }
    joined: list[str] = []
    for word in words or ["--help"]:
        # argparse would take a value such as -200,-999 for an option.
        if joined and values.get(joined[-1], "") not in ("", "on|off") and word not in values:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    found, left = _build().parse_known_args(joined)
    if left and left[0].startswith("--"):
        raise unknown_setting("option", left[0].partition("=")[0], values)
    if left:
        raise InputError(
            f"{left[0]} is one argument too many. Put a pattern in quotes, and join lists with "
            "commas."
        )
    given = vars(found)
    return given.pop("command"), given
