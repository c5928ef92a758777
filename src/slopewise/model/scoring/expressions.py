"""A model as expressions, which each format then renders."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slopewise.families.responses import Predicted
from slopewise.model import Model
from slopewise.support.expressions import Constant, Expression, Input, call, total
from slopewise.terms.features import Feature

# From the scores to the lower and the upper bound of each target's prediction interval.
Bounds = Callable[[Expression], list[Expression]]


def predicted(model: Model, parts: list[Expression]) -> Predicted:
    target = model.target
    return target.family.response.expressions(target.link, scores_of(model, parts), model.threshold)


def scores_of(model: Model, parts: list[Expression]) -> Expression:
    """``parts`` add up to the scores, but for the intercept and the offset's columns."""
    family, names = model.target.family, model.schema.offsets
    shares = np.eye(family.outputs)[family.outputs - len(names) :]
    if len(names) == 1 and not family.has_free_shift:
        shares = np.ones((1, family.outputs))
    offsets = [Input(name) * share for name, share in zip(names, shares, strict=True)]
    if model.schema.exposure is not None:
        offsets.append(call("log", Input(model.schema.exposure)))
    return total([Constant(model.level), *parts, *offsets])


def feature_of(model: Model, column: str) -> Feature:
    feature = model.design.named.get(column, Feature(name=column))
    return replace(feature, fill=None) if model.schema.missing == "error" else feature
