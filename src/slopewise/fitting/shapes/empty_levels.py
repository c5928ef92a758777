"""Levels that have a place in a directed column's order, but no rows."""

from dataclasses import replace

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.fitting.shapes.names import columns_of, directions
from slopewise.fitting.spec.spec import Spec
from slopewise.support.labels import LabelIndex
from slopewise.support.notes import Note, listing
from slopewise.terms.features import Feature
from slopewise.terms.surveys import Survey


def with_empty_levels_placed(dataset: Dataset, spec: Spec) -> tuple[Dataset, list[Note]]:
    """Each is read as its neighbour. An unseen level's average effect could break the direction."""
    if not (spec.is_constrained and isinstance(plan := dataset.plan, Plan)):
        return dataset, []
    directed, features, notes = directions(spec, columns_of(dataset)), [], []
    for feature, survey in zip(plan.features, dataset.surveys, strict=True):
        if feature.name in directed and (found := _neighbours(plan, feature, survey)):
            feature = replace(feature, spellings=feature.spellings | found)
            pairs = listing(f"{level} as {other}" for level, other in found.items())
            message = f"To keep its direction, {feature.name} takes levels without rows as their "
            notes.append(Note("merged_levels", f"{message}neighbours: {pairs}.", (feature.name,)))
        features.append(feature)
    plan = replace(plan, features=tuple(features))
    return replace(dataset, plan=plan) if notes else dataset, notes


def _neighbours(plan: Plan, feature: Feature, survey: Survey) -> dict[str, str]:
    """The next level down that has rows; or, below all of those, the lowest."""
    order = plan.orders.get(feature.name) or (list(survey.labels) if survey.is_ordered else [])
    index = LabelIndex(known := list(survey.levels(feature.spellings)), feature.spellings)
    places, found = [index.find(level) for level in order], {}
    last = next((place for place in places if place is not None), None)
    for level, place in zip(order, places, strict=True):
        if place is not None:
            last = place
        elif last is not None:
            found[str(level)] = known[last]
    return found
