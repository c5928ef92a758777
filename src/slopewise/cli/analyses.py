"""The commands that analyse saved models."""

import re
import sys
from pathlib import Path
from typing import Any, Literal

from slopewise.api import load
from slopewise.cli import terminal, writing
from slopewise.data.arguments import Arguments
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.estimators import analyses
from slopewise.reporting.analysis import Analysis
from slopewise.reporting.spreadsheets import write_csv
from slopewise.support.notes import quote
from slopewise.support.system.atomic_writes import check_output
from slopewise.support.system.output_names import format_of


def _show(analysis: Analysis, json: bool) -> None:
    if json:
        terminal.show_json(analysis.to_dict())
    else:
        terminal.show(analysis.sections())


def _values(text: str | None) -> dict[str, list[str]] | None:
    """``age=30,50,sex=male``: a value without a name is one more for the column before."""
    if text is None:
        return None
    found: dict[str, list[str]] = {}
    name = ""
    for item in text.split(","):
        before, sign, after = item.partition("=")
        name = before.strip() if sign else name
        if not name:
            raise InputError(f"--at takes values such as age=30,50,sex=male; not {quote(text)}.")
        found.setdefault(name, []).append((after if sign else before).strip())
    return found


def test(model: str, hypotheses: list[str], level: float | None = None, json: bool = False) -> None:
    _show(load(model).test(hypotheses, level=level), json)


def contrasts(
    model: str, column: str, at: str | None = None, json: bool = False, **options: Any
) -> None:
    _show(load(model).contrasts(column, at=_values(at), **options), json)


def means(
    model: str, column: str, at: str | None = None, json: bool = False, **options: Any
) -> None:
    _show(load(model).means(column, at=_values(at), **options), json)


def effects(model: str, group: str | None = None, json: bool = False) -> None:
    _show(load(model).random_effects(group), json)


def margins(
    model: str,
    data: str,
    at: str | None = None,
    by: str | None = None,
    level: float | None = None,
    json: bool = False,
    memory: str | None = None,
    **reading: Any,
) -> None:
    from slopewise.inference.analyses.over_rows import GivenRows, average_margins

    rows = GivenRows(data, Arguments(y=None), ReadOptions(**reading), memory)
    findings, notes = average_margins(load(model).training_.model, rows, _values(at), by, level)
    terminal.tell_notes(notes)
    _show(Analysis(findings), json)


def diagnostics(
    model: str, data: str, json: bool = False, memory: str | None = None, **reading: Any
) -> None:
    import pyarrow

    from slopewise.inference.analyses.over_rows import GivenRows, diagnose

    rows = GivenRows(data, Arguments(y=None), ReadOptions(**reading), memory)
    findings, notes = diagnose(load(model).training_.model, rows)
    columns = {key: pyarrow.array(x, from_pandas=True) for key, x in findings.columns.items()}
    terminal.tell_notes(notes)
    terminal.finish_progress()
    write = writing.write_json if json else write_csv
    write([pyarrow.table(columns)], sys.stdout.buffer, sys.stdout.isatty())


def _labels(text: str) -> dict[str, str] | Literal[False]:
    """``age=Age, in years,sex=male=Men``: a label may have a comma, and a name an equals sign."""
    if text == "none":
        return False
    pairs = [item.rpartition("=") for item in re.split(r",(?=[^,]*=)", text)]
    if not all(name.strip() for name, _, _ in pairs):
        raise InputError(f"--labels takes pairs such as age=Age,sex=Sex; not {quote(text)}.")
    return {name.strip(): label.strip() for name, _, label in pairs}


def compare(models: list[str], json: bool = False, output: str | None = None, **table: Any) -> None:
    """Any option of the table for a paper asks for that."""
    stems = [Path(path).stem for path in models]
    names = stems if len(set(stems)) == len(stems) else models
    if len(set(names)) < len(names):
        raise InputError("The same model is named twice.")
    loaded = dict(zip(names, map(load, models), strict=True))
    if table or output:
        _tabulate(loaded, json, output, models, table)
    else:
        _show(analyses.compare(loaded), json)


def _tabulate(
    loaded: analyses.Models, json: bool, output: str | None, read: list[str], table: dict[str, Any]
) -> None:
    from slopewise.reporting.paper.table import ENDINGS

    if json and (output or "to" in table):
        raise InputError(f"--json and {'-o' if output else '--to'} cannot both be had. Drop one.")
    if "labels" in table:
        table["labels"] = _labels(table["labels"])
    found = analyses.table(loaded, **table)
    if output:
        check_output(output, read)
        if "to" in table:
            format_of(output, [ENDINGS[table["to"]]])
        found.save(output)
    elif isinstance(found, bytes):
        raise InputError("A Word table goes to a file. Name one, as in -o table.docx.")
    elif json:
        _show(found, json)
    else:
        print(found)
