"""What a fitted model shows and writes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from slopewise.data.reading.files import input_files
from slopewise.errors import InputError
from slopewise.fitting.training import Trained
from slopewise.inference.analyses.prediction_intervals import (
    bound_expressions,
    check_prediction_intervals,
)
from slopewise.inference.evaluation import Evaluation
from slopewise.model import Model, file
from slopewise.reporting.notebook import Report
from slopewise.reporting.several import Summaries, summarise
from slopewise.reporting.summary import Summary
from slopewise.support.checks import check_choice
from slopewise.support.inputs import is_path
from slopewise.support.system import atomic_writes
from slopewise.support.system.atomic_writes import PathLike
from slopewise.support.system.output_names import format_of


def exported(
    models: Sequence[Model],
    to: str,
    interval: bool = False,
    level: float | None = None,
    **options: Any,
) -> bytes:
    from slopewise.model.export import export

    check_choice("interval", interval, (True, False))
    if level is not None and not interval:
        raise InputError("level only applies to intervals. Add --interval (interval=True).")
    if interval:
        check_prediction_intervals(models[0])
    bounds = partial(bound_expressions, models[0], level) if interval else None
    return export(models, to, bounds=bounds, **options)


class Outputs(ABC):
    _model_files: tuple[PathLike, ...] = ()  # that it was loaded or started from

    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    @property
    @abstractmethod
    def _fits(self) -> tuple[Trained, ...]: ...

    @property
    def _models(self) -> tuple[Model, ...]:
        return tuple(trained.model for trained in self._fits)

    @abstractmethod
    def _evaluate(
        self, X: Any, y: Any, weights: Any, offset: Any, reading: dict[str, Any]
    ) -> list[Evaluation]: ...

    def _repr_html_(self) -> str | None:
        """A notebook shows a fitted model's summary, and the parameters of any other."""
        return self.summary()._repr_html_() if self.__sklearn_is_fitted__() else None

    def summary(self, level: float | None = None) -> Summary | Summaries:
        """The coefficients with their statistics, the quality and the notes; for printing."""
        return summarise(self._models, level)

    def report(
        self, path: PathLike | None = None, X: Any = None, y: Any = None, **reading: Any
    ) -> Report:
        """A self-contained HTML page, which a notebook shows inline. With a path, it is written.

        Given data, it judges the model on those rows.
        """
        from slopewise.reporting.page import render

        if path is not None and not is_path(path):
            raise InputError("report takes a file's name first. Give data as report(X=X, y=y).")
        if X is None and (y is not None or reading):
            raise InputError(f"{next(iter(reading), 'y')} belongs to data. Give that as X.")
        evaluations = [] if X is None else self._evaluate(X, y, None, None, reading)
        page = render(self._fits, evaluations)
        if path is not None:
            read = input_files(X) if is_path(X) else []
            self._write(path, "html", page.encode(), [*self._model_files, *read])
        return Report(page)

    def export(self, path: PathLike, to: str, **options: Any) -> None:
        """Write "onnx", with ``input_type``; or "sql", with ``table``, ``dialect``, ``keep``, and
        ``interval`` for the bounds of a prediction interval at ``level``.
        """
        self._write(path, to, exported(self._models, to, **options), self._model_files)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which ``slopewise.load`` opens."""
        self._write(path, "json", file.dumps(*self._models).encode(), ())

    def _write(self, path: PathLike, form: str, content: bytes, read: Iterable[PathLike]) -> None:
        with atomic_writes.atomic(path, [*self._fits[0].inputs, *read]) as stream:
            format_of(path, [form])
            stream.write(content)
