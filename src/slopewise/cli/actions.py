"""What each command does."""

import contextlib
import filecmp
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from slopewise.api import fit_table, load
from slopewise.cli import results, terminal, writing
from slopewise.data.account import ReadingRemarks, damage_note
from slopewise.data.reading.files import input_files
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.table import Damage
from slopewise.data.roles import resolve_all
from slopewise.data.routes import local_files
from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import Evaluation, evaluate_tables
from slopewise.model import Model, file
from slopewise.model.scoring import tables
from slopewise.model.scoring.by_target import by_target
from slopewise.model.scoring.data import typed_tables
from slopewise.model.scoring.surprises import Surprises
from slopewise.reporting import quality, several
from slopewise.reporting.sections import Section
from slopewise.support import atomic_writes, progress
from slopewise.support.checks import check_choice
from slopewise.support.memory import Budget
from slopewise.support.notes import count, listing, quote
from slopewise.support.plain import to_plain

_COMPILED_FROM = 10_000_000  # entries: a single fit must earn back the loading of Numba by itself


def _load(path: str) -> tuple[Model, ...]:
    return load(path)._models


@contextlib.contextmanager
def _guarded(data: str, outputs: list[str], others: tuple[str, ...] = ()) -> Iterator[str | Path]:
    """The data's path, once no output would replace it. A pipe is known only by its content."""
    inputs = input_files(data)
    for at, path in enumerate(outputs):
        atomic_writes.check_output(path, [*others, *inputs, *outputs[:at]])
    with local_files(data) as files:
        for path in outputs if files != inputs else ():
            if filecmp.cmp(files[0], path, shallow=False) if Path(path).is_file() else False:
                raise InputError(f"Writing {path} would overwrite the input. Choose another name.")
        yield data if files == inputs else files[0]


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _pairs(option: str, text: str) -> dict[str, str]:
    pairs = [
        item.rpartition("=") if option != "reference" else item.partition("=")
        for item in text.split(",")
    ]
    if not all(name and sign for name, sign, _ in pairs):
        raise InputError(
            f"--{option.replace('_', '-')} takes pairs such as a=1,b=2; not {quote(text)}."
        )
    return {name.strip(): value.strip() for name, _, value in pairs}


def _python_options(options: dict[str, Any]) -> dict[str, Any]:
    """From the command line's text to the arguments of ``slopewise.fit``."""
    for name in ("alpha", "threshold"):
        if name in options:
            options[name] = _number_or_word(options[name])
    if "reference" in options:
        options["reference"] = _pairs("reference", options["reference"])
    for name in ("class_weight", "penalty_factor"):
        if options.get(name, "balanced") != "balanced":
            options[name] = {
                key: _number_or_word(value) for key, value in _pairs(name, options[name]).items()
            }
    earlier = options.pop("start") if _starts_from_model(options) else None
    descent = {
        name: options.pop(name)
        for name in GradientDescent.__dataclass_fields__
        if name != "seed" and name in options
    }
    check_choice("--solver", options.get("solver", "auto"), ("auto", "descent"))
    if options.get("solver") == "descent":
        options["solver"] = GradientDescent(**descent, seed=options.get("seed", 0))
    elif descent:
        flags = listing(f"--{name.replace('_', '-')}" for name in descent)
        raise InputError(f"{flags} only applies to gradient descent. Add --solver descent.")
    return options | {"start": earlier}


def _starts_from_model(options: dict[str, Any]) -> bool:
    return options.get("start", "zeros") not in ("zeros", "random")


def fit(
    data: str,
    json: bool = False,
    learning_curve: bool = False,
    output: str | None = None,
    report: str | None = None,
    **options: Any,
) -> None:
    written = [path for path in (output, report) if path is not None]
    if learning_curve and report is None:
        raise InputError("--learning-curve is part of the report. Add --report OUT.html.")
    options = _python_options(options) | {"learning_curve": learning_curve}
    if report is not None and options["start"] is not None:
        atomic_writes.check_output(report, [options["start"]])
    # The cost every so many epochs is progress, so it goes to standard error.
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        source = stack.enter_context(_guarded(data, written))
        if "test" in options:
            if options["test"] == data == "-":
                raise InputError("Standard input cannot be both the data and the test data.")
            options["test"] = stack.enter_context(_guarded(options["test"], written))
        trained, _ = fit_table(source, options, _COMPILED_FROM)
    models = [one.model for one in trained]
    texts = ([file.dumps(*models)] if output is not None else []) + (
        [_page(trained)] if report is not None else []
    )
    with contextlib.ExitStack() as stack:  # both or neither
        for path, text in zip(written, texts, strict=True):
            stream = stack.enter_context(atomic_writes.atomic(path))
            stream.write(text.encode())
            stream.flush()
    notes = several.merged_notes(models)
    terminal.tell_notes(note for note in notes if note.kind == "reading")
    if json:
        terminal.show_json(several.summarise(models).to_dict())
    else:
        terminal.show(several.summarise(models).sections(with_notes=False))
    terminal.tell_notes(note for note in notes if note.kind != "reading")
    if output is not None:
        terminal.tell(f"Saved the model to {output}.")
    if report is not None:
        terminal.tell(f"Wrote the report to {report}.")


def _page(fits: Sequence[Trained], evaluations: Sequence[Evaluation] = ()) -> str:
    from slopewise.reporting.page import render

    progress.report("Drawing the report")
    return render(fits, evaluations)


def export(model: str, to: str, output: str | None = None, **sql_options: Any) -> None:
    from slopewise.model.export import export

    if output is None and to == "onnx":
        raise InputError("ONNX is not text. Name a file with -o.")
    content = export(_load(model), to, **sql_options)
    if output is None:
        sys.stdout.buffer.write(content)
        return
    with atomic_writes.atomic(output, [model]) as stream:
        stream.write(content)
    terminal.tell(f"Wrote {output}.")


def show(model: str, json: bool = False, level: float | None = None) -> None:
    summary = several.summarise(_load(model), level)
    if json:
        terminal.show_json(summary.to_dict())
    else:
        terminal.show(summary.sections())


def evaluate(
    model: str,
    data: str,
    json: bool = False,
    report: str | None = None,
    memory: str | None = None,
    **reading: Any,
) -> None:
    loaded, options = _load(model), ReadOptions(**reading)
    with _guarded(data, [] if report is None else [report], (model,)) as source:
        found = [
            evaluate_tables(one, typed_tables(one, source, options, Budget.of(memory)))
            for one in loaded
        ]
    if report is not None:
        atomic_writes.write_text(report, _page(list(map(Trained, loaded)), found))
    notes = several.merged_notes(loaded, [one.notes for one in found])
    terminal.tell_notes(notes)
    each = [one.figures() for one in found]
    if json:
        target, names = loaded[0].target, [name for one in loaded for name in one.target.names]
        head = {
            "model": target.family.name,
            "target": names[0] if len(names) == 1 else names,
            "classes": target.classes or None,
        }
        figures = several.merged_figures(loaded, each) or {}
        terminal.show_json(to_plain(head | figures | {"notes": notes}))
        return
    sections = [several.overview(loaded, each, "on these rows")] if len(loaded) > 1 else []
    for one, figures in list(zip(loaded, each, strict=True))[: several.MOST_IN_FULL]:
        sections += _evaluated(one, figures)
    terminal.show(sections)


def _evaluated(model: Model, figures: dict[str, Any]) -> list[Section]:
    target = model.target
    title = (
        f"{target.family.name.capitalize()} regression of {listing(target.names)}, evaluated on "
        f"{count(figures['rows'], 'row')}"
    )
    overview = quality.overview({"model": figures})
    return [Section(title), overview, *quality.by_class(figures, "on these rows")]


def predict(
    model: str,
    data: str,
    interval: bool = False,
    explain: bool = False,
    json: bool = False,
    output: str | None = None,
    keep: str | None = None,
    level: float | None = None,
    memory: str | None = None,
    **reading: Any,
) -> None:
    loaded, options = _load(model), ReadOptions(**reading)
    is_parquet = output is not None and output.lower().endswith((".parquet", ".pq"))
    if json and is_parquet:
        raise InputError("--json and a Parquet output cannot both be had. Drop one.")
    if level is not None and not interval:
        raise InputError("--level only applies to intervals. Add --interval.")
    rows, remarks, surprises, damage = 0, ReadingRemarks(), Surprises(), list[Damage]()

    def predicted(source: str | Path) -> Iterator[Any]:
        nonlocal rows, remarks, surprises
        for typed in typed_tables(loaded[0], source, options, Budget.of(memory)):
            batches = [tables.from_table(one, typed).with_offset(None) for one in loaded]
            batch, table = batches[0], typed.table
            kept = {name: table.columns[name] for name in resolve_all(table, keep)}
            each = [results.columns(one, interval, level, explain) for one in batches]
            columns = each[0] if len(each) == 1 else by_target(loaded, each)
            yield writing.to_table(kept, columns, batch.damaged)
            rows += table.rows
            remarks += typed.remarks()
            surprises += batch.surprises
            damage.extend(reason for _, reason in sorted(batch.damaged.items()))
        if not rows:
            raise InputError("There are no rows to predict: the table is empty.")

    write = (
        writing.write_json if json else writing.write_parquet if is_parquet else writing.write_csv
    )
    with _guarded(data, [] if output is None else [output], (model,)) as source:
        if output is None:
            # Nothing is printed until every row has been read without fault.
            with tempfile.SpooledTemporaryFile(1 << 25) as spool:
                write(predicted(source), spool, sys.stdout.isatty())
                spool.seek(0)
                terminal.finish_progress()
                shutil.copyfileobj(spool, sys.stdout.buffer)
        else:
            with atomic_writes.atomic(output) as stream:
                write(predicted(source), stream, False)
    blank = [damage_note(damage, len(damage), "Left the prediction empty for")] if damage else []
    terminal.tell_notes([remarks.note(rows), *blank, *surprises.notes()])
    if output is not None:
        terminal.tell(f"Wrote {count(rows, 'prediction')} to {output}.")
