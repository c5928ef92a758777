"""The target of a table: which kind of model it calls for, and its classes."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.data.chunks import Chunk, as_numbers
from slopewise.data.options import TableOptions
from slopewise.data.plan import Roles, resolve_all
from slopewise.data.reading.typist import Typist, Unusable
from slopewise.data.targets import classifier, distinct_labels
from slopewise.errors import InputError
from slopewise.families import Linear, Logistic
from slopewise.families.target import Label, Target, find_class
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.inputs import fit_offset
from slopewise.support.notes import count, quote
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.features import Survey

_FEW = 10


def read_targets(typist: Typist, roles: Roles, options: TableOptions) -> list[Column]:
    if options.model == "linear" or len(roles.targets) > 1:
        return [typist.numbers(name) for name in roles.targets]
    name = roles.targets[0]
    if name in resolve_all(typist.table, options.categorical):
        return [typist.labels(name)]
    column = typist.infer(name)
    if isinstance(column, Unusable) and options.model:
        return [typist.labels(name)]
    if isinstance(column, Unusable) or column.kind in ("date", "time"):
        what = column.reason if isinstance(column, Unusable) else f"a {column.kind}"
        raise InputError(
            f"The target, column {quote(name)}, is {what}. Name another with --target."
        )
    return [column]


@dataclass(frozen=True, eq=False)
class TargetSurvey:
    rows: int
    values: Array  # distinct numbers, as far as they could be classes
    labels: Survey
    one_hot: bool

    @classmethod
    def of(cls, chunk: Chunk) -> "TargetSurvey":
        first, values, labels, one_hot = chunk.target[0], np.zeros(0), Survey(), False
        if isinstance(first, Labels):
            labels = Survey.of(first, chunk.weights)
        elif len(chunk.target) > 1:
            matrix = as_numbers(chunk.target)
            one_hot = bool(
                ((matrix == 0) | (matrix == 1)).all() and (matrix.sum(axis=1) == 1).all()
            )
        else:
            values = np.unique(first.values[: 10 * limits.CLASSES])
            values = values if len(values) > limits.CLASSES else np.unique(first.values)
        return cls(len(chunk), values, labels, one_hot)

    def __add__(self, other: "TargetSurvey") -> "TargetSurvey":
        values = np.union1d(self.values, other.values)[: 2 * limits.CLASSES]
        one_hot = self.one_hot and other.one_hot
        return TargetSurvey(self.rows + other.rows, values, self.labels + other.labels, one_hot)

    def decide(self, names: tuple[str, ...], model: str | None, positive: Label | None) -> Target:
        """``model`` is a kind, "classes" for either classifier, or None to choose."""
        if len(names) > 1:
            if model == "linear" or not (model or self.one_hot):
                return Target(Linear(), names)
            if not self.one_hot:
                raise InputError("A classifier's target of several columns must be one-hot.")
            return replace(
                classifier("target", names, positive, model if model == "softmax" else None),
                names=names,
            )
        whole = bool(
            (self.values == np.floor(self.values)).all() and (np.abs(self.values) < 2**53).all()
        )
        classes = tuple(self.labels.spellings[key] for key in self.labels.ordered_keys())
        if not classes:
            distinct = len(self.values)
            few = distinct <= 2 or (whole and distinct <= _FEW and self.rows >= 2 * distinct)
            if model == "linear" or not (model or few):
                return Target(Linear(), names)
            if distinct > 2 and not whole:
                raise InputError(
                    f"The target {quote(names[0])} holds measurements, not classes. Use --model "
                    "linear."
                )
            classes = tuple((self.values.astype(np.int64) if whole else self.values).tolist())
        if len(classes) > 2 and positive is not None and model in (None, "logistic"):
            chosen = classes[find_class(classes, positive)]
            return Target(Logistic(), names, (f"not {chosen}", str(chosen)), against_rest=True)
        if len(classes) > 2 and model == "logistic":
            raise InputError(
                f"The target {quote(names[0])} has {count(len(classes), 'class', 'classes')}, but "
                "a logistic model has two. "
                "Use --model softmax, or set one against the rest with --positive."
            )
        return classifier(names[0], classes, positive, None if model == "classes" else model)


def code_target(target: Target, columns: list[Column]) -> Array:
    """Rows by targets, or class codes with -1 for a label that is no class."""
    if not target.classifies:
        return as_numbers(columns)
    if len(columns) > 1:
        return target.codes_of(list(target.names))[as_numbers(columns).argmax(axis=1)]
    column = columns[0]
    if isinstance(column, Numbers):
        values, places = distinct_labels(column.values)
        return target.codes_of(values.tolist())[places]
    return np.append(target.codes_of(column.labels), np.int32(-1))[column.codes]


def with_target(chunk: Chunk, target: Target) -> Chunk:
    offset = fit_offset(chunk.offset, target.family.outputs, target.family.has_free_shift)
    return replace(chunk, target=code_target(target, chunk.target), offset=offset)
