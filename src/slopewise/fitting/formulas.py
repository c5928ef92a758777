"""What a formula decides of a fit, besides its terms."""

from dataclasses import replace

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.engine.blocks import Block
from slopewise.engine.solvers.choose import LARGEST_HESSIAN
from slopewise.errors import InputError
from slopewise.families.distributions.quantile import Quantile
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.spec import Spec
from slopewise.model import Model
from slopewise.options.conflicts import FORMULA, ONE_OFFSET, OTHER_INTERCEPT, SOFTMAX, refuse
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.terms import Interaction, Product


def as_written(spec: Spec, dataset: Dataset, fit_intercept: bool | None) -> Spec:
    """``fit_intercept`` is None unless the user gave it."""
    formula = dataset.plan.formula if isinstance(dataset.plan, Plan) else None
    if formula is None:
        return spec
    facts = {FORMULA: True, OTHER_INTERCEPT: fit_intercept not in (None, formula.has_intercept)}
    refuse(facts | {SOFTMAX: dataset.target.family.has_free_shift, ONE_OFFSET: formula.offsets})
    if spec.may_be_classical:
        _check_size(dataset)
    return replace(spec, has_formula=True, fit_intercept=formula.has_intercept)


def _check_size(dataset: Dataset) -> None:
    """Interactions are not absorbed, so a classical fit must factor them all."""
    plan = dataset.plan
    assert isinstance(plan, Plan)
    features = plan.learn_features(dataset.surveys, dataset.surveys)
    crossed = (term for term in plan.terms if isinstance(term, Product | Interaction))
    learned = (term if term.needs_survey else term.learn(features, 0) for term in crossed)
    size, cure = sum(term.size for term in learned if term), "Use fewer, or a penalty."
    limits.check("coefficients of interactions", size, LARGEST_HESSIAN, cure)


def with_smearing(model: Model, problem: Problem) -> Model:
    """Learn from the residuals how to predict a transformed target in its own units."""
    if (transform := model.target.transform) is None:
        return model
    if isinstance(model.target.family, Quantile):  # it passes through a rising function as it is
        return replace(model, target=replace(model.target, transform=transform.of_quantile()))
    scorer = model.bind()

    def sums(block: Block) -> Array:
        rows = block.with_weight()
        with np.errstate(over="ignore", invalid="ignore"):
            return transform.residual_sums(rows.target[:, 0] - scorer.scores(rows)[0], rows.weights)

    if not np.isfinite(total := problem.raw_source.reduce(sums)).all():
        raise InputError(f"The residuals of {transform.label} are too large to transform back.")
    learned = transform.learned(total, problem.weight_kind == "counts")
    return replace(model, target=replace(model.target, transform=learned))
