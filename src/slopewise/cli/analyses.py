"""The commands that analyse saved models."""

import sys
from pathlib import Path
from typing import Any

from slopewise.api import load
from slopewise.cli import terminal, writing
from slopewise.data.arguments import Arguments
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.estimators import analyses
from slopewise.reporting.analysis import Analysis
from slopewise.support.notes import quote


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
    findings, notes = average_margins(
        load(model).training_.model.tested, rows, _values(at), by, level
    )
    terminal.tell_notes(notes)
    _show(Analysis(findings), json)


def diagnostics(
    model: str, data: str, json: bool = False, memory: str | None = None, **reading: Any
) -> None:
    import pyarrow

    from slopewise.inference.analyses.over_rows import GivenRows, diagnose

    rows = GivenRows(data, Arguments(y=None), ReadOptions(**reading), memory)
    findings, notes = diagnose(load(model).training_.model.tested, rows)
    columns = {key: pyarrow.array(x, from_pandas=True) for key, x in findings.columns.items()}
    terminal.tell_notes(notes)
    terminal.finish_progress()
    write = writing.write_json if json else writing.write_csv
    write([pyarrow.table(columns)], sys.stdout.buffer, sys.stdout.isatty())


def compare(models: list[str], to: str | None = None, json: bool = False) -> None:
    stems = [Path(path).stem for path in models]
    names = stems if len(set(stems)) == len(stems) else models
    if len(set(names)) < len(names):
        raise InputError("The same model is named twice.")
    loaded = dict(zip(names, map(load, models), strict=True))
    if to is None:
        _show(analyses.compare(loaded), json)
    elif json:
        raise InputError("--json and --to cannot both be had. Drop one.")
    else:
        print(analyses.table(loaded, to=to))
