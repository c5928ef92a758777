"""The commands that fit, evaluate, show and export a model."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from slopewise.api import fit_table, load
from slopewise.cli import terminal
from slopewise.cli.guarding import guarded
from slopewise.data.arguments import Arguments
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.estimators.outputs import exported
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import Evaluation, evaluate_each
from slopewise.model import Model, file
from slopewise.reporting import quality, several
from slopewise.reporting.sections import Section
from slopewise.support.notes import count, listing
from slopewise.support.plain import to_plain
from slopewise.support.system import atomic_writes, progress
from slopewise.support.system.memory import Budget
from slopewise.support.system.output_names import format_of

_COMPILED_FROM = 10_000_000  # entries: a single fit must earn back the loading of Numba by itself


def _load(path: str) -> tuple[Model, ...]:
    return load(path)._models


def _check_names(**outputs: str | None) -> None:
    """Each path is given under its format."""
    for form, path in outputs.items():
        if path == "-":
            raise InputError("Standard output is for the summary. Name a file instead of -.")
        format_of(path or "", [form])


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
    options["learning_curve"] = learning_curve
    if report is not None and "start" in options:
        atomic_writes.check_output(report, [options["start"]])
    # The cost every so many epochs is progress, so it goes to standard error.
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        source = stack.enter_context(guarded(data, written))
        _check_names(json=output, html=report)
        if "test" in options:
            if options["test"] == data == "-":
                raise InputError("Standard input cannot be both the data and the test data.")
            options["test"] = stack.enter_context(guarded(options["test"], written))
        trained, _ = fit_table(source, options, _COMPILED_FROM)
    models = [one.model for one in trained]
    texts = {} if output is None else {output: file.dumps(*models)}
    if report is not None:
        texts[report] = _page(trained)
    with contextlib.ExitStack() as stack:  # both or neither
        for path, text in texts.items():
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
    if output is None and to == "onnx":
        raise InputError("ONNX is not text. Name a file with -o.")
    content = exported(_load(model), to, **sql_options)
    if output is None or output == "-":
        sys.stdout.buffer.write(content)
        return
    with atomic_writes.atomic(output, [model]) as stream:
        format_of(output, [to])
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
    with guarded(data, [] if report is None else [report], (model,)) as source:
        _check_names(html=report)
        each_given = [Arguments(y=None)] * len(loaded)
        found = evaluate_each(loaded, source, each_given, options, Budget.of(memory))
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
        f"{target.family.title} regression of {listing(target.names)}, evaluated on "
        f"{count(figures['rows'], 'row')}"
    )
    overview = quality.overview({"model": figures})
    return [Section(title), overview, *quality.by_class(figures, "on these rows")]
