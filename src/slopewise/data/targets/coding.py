"""The one home of target coding: which model a target calls for, its classes, and its codes."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.data.arguments import distinct_labels
from slopewise.data.orders import Order, in_order
from slopewise.data.rows.chunks import Chunk
from slopewise.data.targets.indicators import Indicators
from slopewise.data.targets.trials import check_columns
from slopewise.errors import InputError
from slopewise.families import Family, Linear, Logistic, Softmax
from slopewise.families.linked import with_link
from slopewise.families.target import Label, Target, find_class
from slopewise.options.conflicts import HAS_LINK, TRANSFORMED, refuse
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.labels import sort_key
from slopewise.support.notes import Note, count, listing, quote
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.surveys import Survey

_FEW, _MANY = 10, 200  # classes


@dataclass(frozen=True, eq=False, kw_only=True)
class TargetSurvey:
    rows: int
    values: Array  # distinct numbers, as far as they could be classes
    labels: Survey
    indicators: Indicators

    @classmethod
    def of(cls, chunk: Chunk, family: Family | None) -> "TargetSurvey":
        first, values, labels = chunk.answers[0], np.zeros(0), Survey()
        indicators = Indicators()
        may_be_classes = family is None or family.classifies
        if isinstance(first, Labels):
            labels = Survey.of(first, None if (chunk.weights == 1).all() else chunk.weights)
        elif may_be_classes and len(chunk.answers) > 1:
            indicators = Indicators.of(_as_matrix(chunk.answers))
        elif may_be_classes and isinstance(first, Numbers):
            values = np.unique(first.values[: 10 * limits.CLASSES])
            values = values if len(values) > limits.CLASSES else np.unique(first.values)
        return cls(rows=len(chunk), values=values, labels=labels, indicators=indicators)

    def __add__(self, other: "TargetSurvey") -> "TargetSurvey":
        return TargetSurvey(
            rows=self.rows + other.rows,
            values=np.union1d(self.values, other.values)[: 2 * limits.CLASSES],
            labels=self.labels + other.labels,
            indicators=self.indicators + other.indicators,
        )

    @property
    def is_whole(self) -> bool:
        return bool(((self.values == np.floor(self.values)) & (np.abs(self.values) < 2**53)).all())

    @property
    def is_short_scale(self) -> bool:
        """A few whole numbers, each in several rows: classes, counts or amounts."""
        return self.is_whole and 2 < len(self.values) <= min(_FEW, self.rows / 2)

    @property
    def is_numbered(self) -> bool:
        """Each whole number from 0 or 1 on, in several rows: perhaps many classes."""
        values = self.values
        if not (self.is_whole and 2 < len(values) <= min(_MANY, self.rows / 5)):
            return False
        return bool(values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1)

    @property
    def counts_classes(self) -> bool:
        """Classes are numbered from -1, 0 or 1, without large gaps."""
        values = self.values
        return self.is_short_scale and values[0] in (-1, 0, 1) and values[-1] < 2 * len(values)

    def named_classes(self, spellings: dict[str, str]) -> tuple[Label, ...]:
        """Text in the spelling of its level, and other labels as they are."""
        typed = {
            spellings.get(str(label), str(label)): label
            for label in self.labels.labels
            if isinstance(label, int | float)
        }
        return tuple(typed.get(level, level) for level in self.labels.levels(spellings))


def decide_target(
    survey: TargetSurvey,
    names: tuple[str, ...],
    classes: tuple[Label, ...],
    family: Family | None,
    positive: Label | None,
    order: Order | None = None,
) -> Target:
    """``classes`` is empty unless the target was read as labels."""
    if family is not None:
        check_columns(family, len(names))
    if family is not None and not family.classifies:
        if order is not None:
            raise InputError(f"The target of a {family.name} model has no levels to order.")
        return Target(family=family, names=names)
    if len(names) > 1:
        if survey.indicators.is_one_hot:
            return replace(_classifier("target", names, family, positive), names=names)
        if family is not None:
            raise InputError(
                f"A {family.name} model's target of several columns must be one-hot; or, for one "
                "logistic model each, of 0 and 1."
            )
        return Target(family=Linear(), names=names)
    if not classes:
        if family is None and len(survey.values) > 2 and not survey.counts_classes:
            return Target(family=Linear(), names=names)
        if len(survey.values) > 2 and not survey.is_whole:
            raise InputError(
                f"The target {quote(names[0])} holds measurements, not classes. Use --model "
                "linear.",
                column=names[0],
            )
        classes = tuple(survey.values.astype(np.int64 if survey.is_whole else float).tolist())
    if order is not None:
        classes = in_order(names[0], classes, order)
    elif family is not None and family.response.is_ordered:
        classes = _by_value(names[0], classes)
    return _classifier(names[0], classes, family, positive)


def linked(target: Target, link: str | None) -> Target:
    """Under the link that was asked for, whichever model the target has chosen."""
    if link in (None, target.family.link.name):
        return target
    if target.transform:
        cure = f"Write {target.names[0]} for {target.transform.label}, or leave link out."
        refuse({"link": True, TRANSFORMED: True}, cure)
    if target.family.has_free_shift:
        refuse(
            {"link": True, HAS_LINK: False},
            f"The target has {len(target.classes)} classes, and softmax has no {link} link. Name "
            "another --model, such as ordinal or poisson, or one class with --positive.",
        )
    family = with_link(target.family, link)
    if not target.classifies:
        check_columns(family, len(target.names))
    return replace(target, family=family)


def overlapping_targets(
    survey: TargetSurvey, names: tuple[str, ...], family: Family | None, positive: Label | None
) -> list[Target]:
    if not survey.indicators.get_a_model_each(family):
        return []
    return [_classifier(name, (0, 1), family, positive) for name in names]


def _by_value(name: str, classes: tuple[Label, ...]) -> tuple[Label, ...]:
    """Numbers have an order of their own. The alphabet's would be a guess."""
    if any(sort_key(label)[0] and not isinstance(label, bool) for label in classes):
        raise InputError(
            f"The classes of {quote(name)}, {listing(classes)}, have no known order. Give it in "
            f'the form --order "{name}=LOWEST<NEXT<HIGHEST", or use an ordered category.',
            column=name,
        )
    return tuple(sorted(classes, key=sort_key))


def against_rest(target: Target, positive: Label, family: Family | None) -> Target:
    chosen = target.classes[find_class(target.classes, positive)]
    spellings = {text: name for text, name in target.spellings.items() if name == str(chosen)}
    return replace(
        target,
        family=family or Logistic(),
        classes=(f"not {chosen}", str(chosen)),
        against_rest=True,
        spellings=spellings,
        others=tuple(str(label) for label in target.classes if label != chosen),
    )


def _classifier(
    name: str, classes: tuple[Label, ...], family: Family | None, positive: Label | None
) -> Target:
    if len(classes) < 2:
        only = f"only one class, {quote(classes[0])}" if classes else "no class"
        raise InputError(f"The target {quote(name)} has {only}. A classifier needs at least two.")
    cure = "Is it a measurement or an identifier? Choose another target, or a linear model."
    limits.check(f"classes in {quote(name)}", len(classes), limits.CLASSES, cure)
    family = family or (Logistic() if len(classes) == 2 else Softmax())
    target = Target(family=family.for_classes(len(classes)), names=(name,), classes=classes)
    if not target.has_positive_class:
        return target
    if positive is None and len(classes) > 2:
        raise InputError(
            f"The target {quote(name)} has {count(len(classes), 'class', 'classes')}, but a "
            f"{family.name} model has two. Use --model softmax, or set one against the rest with "
            "--positive.",
            column=name,
        )
    if positive is None or len(classes) > 2:
        return target
    return replace(target, positive=find_class(classes, positive))


def with_reference(target: Target, level: Label, positive: Label | None) -> Target:
    """The class that the others are compared with."""
    if not target.classifies or target.family.response.is_ordered:
        raise InputError(f"The target of a {target.family.name} model has no reference class.")
    reference = find_class(target.classes, level)
    if not target.has_positive_class:
        return replace(target, reference=reference)
    if positive is not None and reference == target.positive:
        raise InputError(f"{quote(level)} cannot be the positive class and the reference too.")
    return replace(target, positive=1 - reference)


def choice_notes(survey: TargetSurvey, target: Target) -> list[Note]:
    """For a model that nobody named, where another would be as natural."""
    if not (survey.is_short_scale or survey.is_numbered) or target.against_rest:
        return []
    name, (low, high) = target.names[0], survey.values[[0, -1]]
    start = f"{name} has {len(survey.values)} whole values from {low:.0f} to {high:.0f}, taken as"
    message = (
        f"{start} classes with no order. For ratings use --model ordinal, for counts "
        "--model poisson, and for amounts --model linear."
        if target.classifies
        else f"{start} amounts. For classes use --model softmax, for ratings --model ordinal, and "
        "for counts --model poisson."
    )
    return [Note("model_choice", message, (name,))]


def code_target(target: Target, answers: tuple[Column, ...]) -> Array:
    """Rows by targets, or class codes with -1 for a label that is no class."""
    if target.transform:
        return target.transform.scores(_as_matrix(answers))
    if not target.classifies:
        return _as_matrix(answers)
    if len(answers) > 1:
        return target.codes_of(list(target.names))[_as_matrix(answers).argmax(axis=1)]
    column = answers[0]
    if isinstance(column, Numbers):
        values, places = distinct_labels(column.values)
        column = Labels(places, values.tolist())
    assert isinstance(column, Labels)
    codes = target.codes_of(column.labels)
    unchanged = np.array_equal(codes, np.arange(len(codes)))
    return column.codes if unchanged else column.looked_up(codes, -1)


def first_invalid(family: Family | None, answers: tuple[Column, ...]) -> tuple[int, int] | None:
    """The column and row of the first target outside the family's range."""
    if family is None or family.classifies:
        return None
    for at, column in enumerate(answers[:1] if family.response.has_trials else answers):
        if isinstance(column, Numbers):
            valid = family.is_valid(column.values)
            if not valid.all() and (wrong := ~valid & ~column.missing).any():
                return at, int(np.argmax(wrong))
    return None


def check_answers(family: Family | None, answers: tuple[Column, ...]) -> None:
    """For an estimator's ``y``."""
    if family is not None and (invalid := first_invalid(family, answers)):
        value = _as_matrix(answers)[invalid[::-1]]
        raise InputError(
            f"Row {invalid[1] + 1} of y is {value:g}, but the target of a {family.name} model must "
            f"be {family.valid_targets}.",
            place=f"row {invalid[1] + 1}",
        )


def _as_matrix(answers: tuple[Column, ...]) -> Array:
    lines = [column.values for column in answers if isinstance(column, Numbers)]
    return lines[0][:, None] if len(lines) == 1 else np.column_stack(lines)
