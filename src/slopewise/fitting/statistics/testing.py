"""The tests of a fit: its own, or those of the classical fit beside it."""

from dataclasses import replace
from typing import NamedTuple

from slopewise.fitting.assembling import dense_centre
from slopewise.fitting.fitted import Fitted
from slopewise.fitting.mixed.fit import MixedFit
from slopewise.fitting.statistics.mixed_statistics import MixedInference
from slopewise.fitting.statistics.ordered_statistics import OrderedInference
from slopewise.fitting.statistics.statistics import Inference, can_infer
from slopewise.fitting.statistics.within_statistics import WithinInference
from slopewise.inference.covariance.leverage import Leverages
from slopewise.inference.row_sums import fitted_rows
from slopewise.model import Model, Statistics
from slopewise.support.notes import Note


class Tests(NamedTuple):
    of: Fitted  # the fit in the table of coefficients
    statistics: Statistics | None
    leverages: Leverages | None
    notes: list[Note]

    def beside(self, model: Model, fit: Fitted) -> Model:
        """``model`` is that of ``fit``, with its record complete but for the statistics."""
        if self.of is fit:
            return replace(model, record=replace(model.record, statistics=self.statistics))
        classical = self.of.model
        record = replace(
            classical.record,
            settings=model.record.settings,
            result=replace(classical.record.result, notes=[]),
            statistics=self.statistics,
            reason=None,
        )
        return replace(model, classical=replace(classical, record=record))


def tests_of(fit: Fitted, classical: Fitted | None, with_influence: bool) -> Tests:
    spec, notes = fit.problem.spec, list[Note]()
    if classical and spec.wants_errors and isinstance(fit.found, MixedFit):
        mixed = MixedInference(fit.found)
        return Tests(
            classical, mixed.statistics(dense_centre(classical.model), False), None, mixed.notes
        )
    if classical and spec.wants_errors and can_infer(classical.found):
        statistics, leverages = _statistics(classical, with_influence, notes)
        if statistics or classical is fit:
            return Tests(classical, statistics, leverages, notes)
        return Tests(fit, None, leverages, [])
    if classical is fit and (spec.wants_robust_errors or fit.dataset.has("clusters")):
        message = "Standard errors need an exact, unpenalised fit of one target, so there are none."
        notes.append(Note("inference", message))
    return Tests(fit, None, None, notes)


def _statistics(
    fit: Fitted, with_influence: bool, notes: list[Note]
) -> tuple[Statistics | None, Leverages | None]:
    found, problem = fit.found, fit.problem
    rows, size = fitted_rows(found.objective, found.coef), found.objective.basis.size
    is_classic = problem.spec.errors == "classic"
    observations = problem.observations if problem.is_reweighted else problem.independent_rows
    family, said = found.objective.family.for_errors(rows, observations, size, is_classic)
    notes += said
    if family is None:
        return None, None
    if family is not found.objective.family:
        found = replace(found, objective=replace(found.objective, family=family))
    kind = OrderedInference if found.objective.family.response.is_ordered else Inference
    inference = (
        WithinInference(found, found.absorption) if found.absorption else kind(fit.problem, found)
    )
    statistics = inference.statistics(dense_centre(fit.model), with_influence)
    notes += inference.notes
    return statistics, inference.leverages
