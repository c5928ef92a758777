"""Put into words what was read, and what is done with each column."""

import re
from collections import defaultdict
from collections.abc import Iterable

from slopewise.data.plan import Plan
from slopewise.data.reading.typist import Typist
from slopewise.data.schema import Reading
from slopewise.support.notes import Note, count, listing, quote
from slopewise.terms.features import Survey, check_reference


def reading_note(typist: Typist, rows: int) -> Note:
    table = typist.table
    columns = (
        len(table.columns)
        if table.sparse is None or len(table.columns) > 1
        else table.sparse.shape[1]
    )
    assumed = "; ".join([*table.assumed, *typist.assumed])
    return Note(
        "reading",
        f"Read {count(rows, 'row')} of {count(columns, 'column')}{': ' * bool(assumed)}{assumed}.",
    )


def column_notes(plan: Plan, surveys: Iterable[Survey]) -> list[Note]:
    filled, levelled, notes = list[str](), list[str](), []
    for feature, survey in zip(plan.features, surveys, strict=True):
        notes += _look_alikes(feature.name, survey)
        if survey.missing:
            (levelled if feature.kind == "category" else filled).append(
                f"{feature.name} ({survey.missing:,})"
            )
    messages = [
        f'Missing numbers got the mean and an "is missing" term in {listing(filled)}.'
    ] * bool(filled)
    messages += [f"Missing is a level of its own in {listing(levelled)}."] * bool(levelled)
    return [Note("missing", message) for message in messages] + notes


def _look_alikes(name: str, survey: Survey) -> list[Note]:
    """Levels that differ only in a full stop or a space may be one, or may not."""
    spellings = defaultdict(list)
    for key, spelling in survey.spellings.items():
        spellings[
            re.sub(r"(?<!\d)[ ._'-]+(?=\w)|[.,;!]+$", "", key) if key[:1].isalpha() else key
        ].append(spelling)
    alike = [" and ".join(map(quote, group[:3])) for group in spellings.values() if len(group) > 1]
    message = (
        f"In {name}, {'; '.join(alike[:5])} look alike but are separate levels. Mend any typing "
        "error."
    )
    return [Note("similar_levels", message)] * bool(alike)


def describe_columns(plan: Plan, surveys: Iterable[Survey], reading: Reading) -> dict[str, str]:
    """What is done with each column, in words. Also checks the chosen reference levels."""
    done = plan.roles.parts() | {name: f"left out: {why}" for name, why in plan.left_out.items()}
    kinds = {"number": "a number", "date": "a date, as days since 1970", "time": "a time, as hours"}
    for feature, survey in zip(plan.features, surveys, strict=True):
        learned = survey.learn(feature, plan.references.get(feature.name))
        if feature.name in plan.references:
            check_reference(learned, plan.references[feature.name])
        if feature.kind == "category":
            done[feature.name] = (
                f"a category of {count(len(learned.levels), 'level')}, against {learned.levels[0]}"
            )
        else:
            done[feature.name] = kinds[feature.kind]
        if survey.missing:
            how = (
                "a level of their own"
                if feature.kind == "category"
                else f"filled with {learned.fill:.4g} and flagged"
            )
            done[feature.name] += f"; {survey.missing:,} missing, {how}"
    return {name: done[name] for name in reading.columns if name in done}
