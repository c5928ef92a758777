"""A summary's first lines: what was fitted, in which way, and why."""

from collections.abc import Iterator

from slopewise.fitting.shapes.names import directed
from slopewise.fitting.spec.scoring import score_named
from slopewise.model import Model
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.family import family_lines
from slopewise.reporting.parts import is_flexible
from slopewise.support.notes import count, listing
from slopewise.terms import Category
from slopewise.terms.plain.random_effects import random_terms


def fit_kind(model: Model) -> str:
    if is_flexible(model):
        return "flexible"
    if (record := model.record).random:
        return "mixed"
    return "shrunk" if record.shrinkage else "penalised" if record.penalised else "classical"


def fit_reason(model: Model) -> str | None:
    return "that was asked for" if is_flexible(model) else model.record.reason


def headline(model: Model) -> list[str]:
    """The title, and then sentences."""
    target, record = model.target, model.record
    lines = [
        f"{target.family.title} regression of {listing(target.labels)} on "
        f"{_extent(model)}, fitted to {count(record.rows, 'row')}"
    ]
    if record.observations not in (None, record.rows):
        noun = "trial" if target.family.response.has_trials else "observation"
        lines.append(f"The rows stand for {count(record.observations or 0, noun)}.")
    if model.schema.formula:
        lines.append(f"Formula: {model.schema.formula}")
    if model.schema.where:
        lines.append(f"Where: {model.schema.where.text}")
    if target.transform:
        lines.append(target.transform.describe(target.names[0]))
    lines += [*_classes(model), *family_lines(model), *_directions(model)]
    return [*lines, *_way(model), _outcome(model)]


def _directions(model: Model) -> Iterator[str]:
    for option, verb in (("increasing", "falls"), ("decreasing", "rises")):
        if names := directed(model.record.settings.get(option), model.design.inputs):
            yield f"For any row, the prediction never {verb} with more {listing(names)}."


def _extent(model: Model) -> str:
    if random := model.record.random:
        fixed = model.design.size - sum(term.size for term in random_terms(model.design.terms))
        return f"{count(fixed, 'term')} and {count(len(random.factors), 'random factor')}"
    if not is_flexible(model):
        return count(model.coef.shape[1], "term")
    pairs = sum(len(term.columns) > 1 for term in model.design.terms)
    columns = count(len(model.design.inputs), "column")
    return f"{columns} and {count(pairs, 'pair')}" if pairs else columns


def _classes(model: Model) -> list[str]:
    target = model.target
    if target.has_positive_class:
        line = f"The positive class is {target.coded[1]}; the other is {target.coded[0]}."
        if model.threshold != 0.5:
            line += f" It is predicted above a probability of {model.threshold:.3g}."
    elif target.family.response.is_ordered:
        order = " < ".join(map(str, target.classes))
        line = f"The classes are {order}. A positive coefficient favours the higher ones."
    elif target.classifies:
        line = f"The {len(target.classes)} classes are {listing(target.classes)}."
        if model.reference is not None:
            line += f" Coefficients are against {target.classes[model.reference]}."
    else:
        return []
    return [line]


def _way(model: Model) -> list[str]:
    lines = []
    if reason := fit_reason(model):
        line = f"The fit is {fit_kind(model)}, because {reason}."
        if is_flexible(model):
            line += " It is a sum of learned curves, shrunk levels and pairs, and has no p-values."
        elif model.classical and model.record.penalised:
            line += " The estimates and tests are those of the classical fit."
        elif way := model.record.way_to_classical:
            line += f" For a classical one, fit it with {way}."
        lines.append(line)
    if absorbed := Coefficients(model).absorbed:
        features = {x.name: x.feature for x in model.design.terms if isinstance(x, Category)}
        sizes = (f"{x.name} ({count(len(features[x.name].levels), 'level')})" for x in absorbed)
        lines.append(f"Absorbed, and not listed: {listing(sizes)}.")
    return lines


def _outcome(model: Model) -> str:
    result = model.record.result
    if result.method == "descent":
        return (
            f"{_penalty(model)} Gradient descent took the cost from {result.history[0]:.6g} to "
            f"{result.history[-1]:.6g} in {count(len(result.history) - 1, 'epoch')}."
        )
    outcome = "Converged" if result.converged else "Did NOT converge"
    passes = count(result.passes, "pass", "passes")
    return f"{_penalty(model)} {outcome} in {passes} (optimality gap {result.gap:.0e})."


def _penalty(model: Model) -> str:
    record = model.record
    if record.shrinkage:
        return (
            "Regularisation strengths were learned from the data, leaving "
            f"{record.shrinkage.edf:,.1f} effective degrees of freedom."
        )
    if record.random:
        way = "REML" if record.result.method == "reml" else "Laplace's approximation"
        return f"The variances were estimated by {way}."
    if record.settings.get("firth"):
        return "Firth's penalised likelihood."
    if record.status.get("smooth") and not (record.penalised or record.status.get("held")):
        return "No penalty but on the smooths' bending."
    if not record.penalised:
        return (
            "A weakly informative prior on separated terms only."
            if record.status.get("held")
            else "No penalty."
        )
    ratio = 0 if record.settings.get("alpha") == "auto" else record.settings.get("l1_ratio")
    kind = "Ridge" if not ratio else "Lasso" if ratio == 1 else f"Elastic net (l1_ratio={ratio:g})"
    kind = f"Group {kind.lower()}" if record.settings.get("group_lasso") else kind
    used = f", keeping {count(model.coef.any(axis=0).sum(), 'term')}" if ratio else ""
    how = " by cross-validation" if record.tuning else ""
    if scoring := record.settings.get("scoring"):
        how += f" of {score_named(scoring).label}"
    return f"{kind} penalty, alpha={record.alpha:.4g}{how}{used}."
