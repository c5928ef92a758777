"""The command line's options. Nothing heavy is imported here, so that ``--help`` is quick."""

from typing import Annotated, Any

from typer import Argument, Option


def option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


COLUMNS, MODEL, STATISTICS, DECISIONS = "Columns", "Model", "Statistics", "Decisions"
DESCENT, READING, OUTPUT, SCALE = "Gradient descent", "Reading", "Output", "Large data"

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A file, a folder, a pattern, or - for standard input.",
        show_default=False,
    ),
]
SavedModel = Annotated[
    str, Argument(metavar="MODEL", help="A model saved by fit.", show_default=False)
]
AsJson = Annotated[bool, option(OUTPUT, "Print JSON instead of tables.", "--json")]
Report = Annotated[
    str | None, option(OUTPUT, "Write a self-contained HTML report.", metavar="OUT.html")
]
Level = Annotated[float | None, option(STATISTICS, "Of intervals; 0.95 unless given.", metavar="P")]
Memory = Annotated[
    str | None, option(SCALE, "Stream data that would need more, such as 500MB.", metavar="SIZE")
]
Encoding = Annotated[
    str | None, option(READING, "Such as cp949; detected unless given.", metavar="NAME")
]
Separator = Annotated[str | None, option(READING, "One character, tab or space.", metavar="CHAR")]
Decimal = Annotated[str | None, option(READING, "The decimal mark: . or ,", metavar="CHAR")]
DateOrder = Annotated[str | None, option(READING, "How to read 01/02/2024.", metavar="dmy|mdy")]
Header = Annotated[
    bool | None, option(READING, "Whether the first row holds names.", "--header/--no-header")
]
Sheet = Annotated[
    str | None, option(READING, "A workbook's sheet, by name or number.", metavar="NAME")
]
MissingValues = Annotated[
    str | None, option(READING, "More words or numbers that mean missing.", metavar="WORDS")
]
SkipBadRows = Annotated[
    bool, option(READING, "Go on past damaged rows, and list them.", "--skip-bad-rows")
]
