"""A model, with the rows and the estimate that it was made from."""

from typing import NamedTuple

from slopewise.data.dataset import Dataset
from slopewise.fitting.adjusting import missing_values
from slopewise.fitting.adjusting.at_bounds import with_bounds
from slopewise.fitting.adjusting.level_effects import with_least_effects
from slopewise.fitting.adjusting.nested_levels import with_nested_levels
from slopewise.fitting.assembling import assemble
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.formulas import with_smearing
from slopewise.fitting.mixed.fit import MixedFit
from slopewise.fitting.mixed.variances import with_variances
from slopewise.model import Model


class Fitted(NamedTuple):
    model: Model
    dataset: Dataset  # the rows behind the estimates
    problem: Problem
    found: Fit


def as_model(dataset: Dataset, problem: Problem, found: Fit) -> Fitted:
    model = assemble(dataset, problem, found, problem.source.tally.passes)
    model = with_smearing(with_bounds(model, problem, found), problem)
    if not problem.constraints:  # these two move effects from one column to another
        model = with_nested_levels(with_least_effects(model, problem, found), problem, found)
    if isinstance(found, MixedFit):
        model = with_variances(model, found)
    if problem.state.leaves_gaps:
        model = missing_values.with_gap_terms(model, dataset, problem)
    return Fitted(model, problem.dataset, problem, found)


def with_classical(dataset: Dataset, fit: Fitted) -> tuple[Fitted, Fitted]:
    """Also the fit that is tested, which may be the same."""
    found = fit.found
    problem = found.fixed if isinstance(found, MixedFit) else fit.problem
    return fit, as_model(dataset, problem, found.classical) if found.classical else fit
