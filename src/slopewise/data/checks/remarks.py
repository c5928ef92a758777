"""Put into words what was read, and what is done with each column."""

from collections.abc import Iterable

from slopewise.data.dataset import Dataset
from slopewise.data.formulas.domains import written_terms
from slopewise.data.plan import Plan
from slopewise.support.labels import LabelIndex
from slopewise.support.notes import quote, unknown
from slopewise.terms.designs.design import Design
from slopewise.terms.features import KINDS
from slopewise.terms.surveys import Survey


def check_references(plan: Plan, surveys: Iterable[Survey]) -> None:
    """And the levels that a formula compares with."""
    named: list[tuple[str, object]] = [*plan.references.items()]
    named += (pair for term in written_terms(plan.terms) for pair in term.argument.texts)
    for feature, survey in zip(plan.features, surveys, strict=True):
        if feature.is_category and (own := [x for name, x in named if name == feature.name]):
            levels = list(survey.levels(feature.spellings))
            index = LabelIndex(levels, feature.spellings)
            if absent := [level for level in own if index.find(level) is None]:
                raise unknown(f"level of {quote(feature.name)} called", absent[0], levels)


def describe_columns(dataset: Dataset, design: Design) -> dict[str, str]:
    plan = dataset.plan
    if not isinstance(plan, Plan):
        return {}
    done = plan.roles.parts() | {name: f"left out: {why}" for name, why in plan.left_out.items()}
    done |= {x: "in the target" for one in dataset.schema.computed.values() for x in one.kinds}
    done |= {feature.name: KINDS[feature.kind] for feature in design.features}
    for term in design.terms:
        if len(term.columns) == 1 and (words := term.describe()):
            done[term.columns[0]] += f" {words}"
    for feature, survey in zip(design.features, dataset.surveys, strict=True):
        if survey.missing:
            done[feature.name] += f"; {survey.missing:,} missing"
    return {name: done[name] for name in dataset.schema.columns if name in done}
