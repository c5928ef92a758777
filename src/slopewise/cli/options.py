"""The command line's grammar. Nothing heavy is imported here, so that ``--help`` is quick."""

import argparse
from typing import Any, NoReturn

from slopewise import __version__
from slopewise.errors import InputError
from slopewise.options import OPTIONS, SECTIONS, Option
from slopewise.options.table import COLUMN, COLUMNS, READING, SWITCH
from slopewise.options.values import Choice, Items, Text, Whole
from slopewise.support.translations import unknown_setting


def _output(shown: str, help: str) -> Option:
    return Option("output", Text(shown), help, short="-o")


JSON = Option("json", SWITCH, "Print JSON instead.", False)
REPORT = Option("report", Text("OUT.html"), "Write a self-contained HTML report.")
LEVEL = OPTIONS["level"]
KEEP = Option("keep", COLUMNS, "Copy these columns to the output.")
AT = Option("at", Items("VALUES"), "Hold columns at these, such as age=30,50,sex=male.")
BY = Option("by", COLUMN, "Separately for each level of this column.")
LATER_READING = [
    *READING,
    Option("first_index", Whole("0|1"), "Of a LIBSVM file, where it does not show."),
    OPTIONS["memory"],
]
FIT = {"output": [_output("MODEL.json", "Save the model."), REPORT, JSON], **SECTIONS}
PREDICT = {
    "output": [
        _output("OUT.csv|OUT.parquet", "Standard output unless given."),
        KEEP,
        Option("exposure", Text("NUMBER|COL"), "Predict for this exposure: 1 gives rates."),
        Option("interval", SWITCH, "Add the model's confidence and prediction intervals.", False),
        LEVEL,
        Option("explain", SWITCH, "Add each column's contribution to the linear predictor.", False),
        JSON,
    ],
    "reading": LATER_READING,
}
EXPORT = {
    "output": [
        Option("to", Text("onnx|sql"), "The format.", is_required=True),
        _output("OUT", "SQL goes to standard output unless given."),
        Option("input_type", Text("float64|float32"), "Of the numbers that ONNX takes.", "float64"),
        Option("table", Text("NAME"), "The table that the SQL reads.", "data"),
        Option("dialect", Text("duckdb|postgresql|sqlite"), "The SQL engine.", "duckdb"),
        Option("interval", SWITCH, "Add the bounds of a prediction interval to the SQL.", False),
        LEVEL,
        KEEP,
    ]
}
MEANS_SCALE = Option("scale", Choice("response", "link"), "That of the means.", "response")
TABLE = [
    Option("to", Text("markdown|latex|html|csv|docx"), "The format.", "markdown"),
    _output("OUT", "A file, whose ending may say the format. Standard output unless given."),
    Option("ratios", SWITCH, "Odds ratios or rate ratios, for coefficients.", False),
    Option("intervals", SWITCH, "Intervals for standard errors, as ratios have by default."),
    Option("keep", Items("TERMS"), "Show only these columns or terms, in this order."),
    Option("labels", Items("PAIRS|none"), "Such as 'age=Age (years)'. A file's own by default."),
    Option("digits", Whole("N", 1), "Significant digits.", 3),
    LEVEL,
]
ARGUMENTS = {
    "data": "A file, a folder, a pattern, or - for standard input.",
    "model": "A model saved by fit.",
    "models": "Models saved by fit.",
    "column": "A category in the model.",
    "hypotheses": "Such as 'a = 2*b'. Names with spaces or signs go in `backticks`.",
}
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
    "means": (
        "Give the adjusted mean at each level of a column.",
        ["model", "column"],
        {"output": [AT, BY._replace(values=COLUMNS), MEANS_SCALE, LEVEL, JSON]},
    ),
    "contrasts": (
        "Compare each pair of a category's levels.",
        ["model", "column"],
        {"output": [AT, BY, LEVEL, JSON]},
    ),
    "effects": (
        "List each level's random effects.",
        ["model"],
        {"output": [Option("group", COLUMN, "The factor, where there are several."), JSON]},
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
        {"output": [JSON], "the table for a paper": TABLE},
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
    if option.is_switch:
        is_off = option.default is False
        return {"action": "store_true" if is_off else argparse.BooleanOptionalAction}
    action = _Joined if isinstance(option.values, Items) else "store"
    return {"metavar": option.values.shown, "action": action, "required": option.is_required}


def _help(option: Option) -> str:
    default = "" if option.is_switch else option.shown_default
    return f"{option.help} [{default}]" if default else option.help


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
                group.add_argument(*option.flags, help=_help(option), **_action(option))
    return root


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """The command, and the options that were given."""
    groups = COMMANDS[words[0]][2] if words and words[0] in COMMANDS else {}
    options = {one.name: one for group in groups.values() for one in group}
    flags = {flag: one for one in options.values() for flag in one.flags}
    joined: list[str] = []
    for word in words or ["--help"]:
        # argparse would take a value such as -200,-999 for an option.
        if joined and joined[-1] in flags and not flags[joined[-1]].is_switch and word not in flags:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    found, left = _build().parse_known_args(joined)
    if left and left[0].startswith("--"):
        raise unknown_setting("option", left[0].partition("=")[0], flags)
    if left:
        raise InputError(
            f"{left[0]} is one argument too many. Put a pattern in quotes, and join lists with "
            "commas."
        )
    given = vars(found)
    for name in [name for name in given if name in options]:
        given[name] = options[name].values.read(name, given[name])
        options[name].check(given[name])
    return given.pop("command"), given
