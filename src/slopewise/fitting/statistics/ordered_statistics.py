"""The statistics of an ordinal model: those of any other, with its thresholds and their check."""

from dataclasses import replace

import numpy as np

from slopewise.fitting.statistics.statistics import Inference
from slopewise.inference.covariance.ordered_covariance import OrderedCovariance
from slopewise.inference.proportional_odds import check_proportional_odds
from slopewise.model import Statistics
from slopewise.model.record import Thresholds
from slopewise.support.arrays import Array


class OrderedInference(Inference):
    covariance_kind = OrderedCovariance

    def statistics(self, model_centre: Array, with_influence: bool) -> Statistics | None:
        found = super().statistics(model_centre, with_influence)
        if found is None or self.errors is None:
            return None
        root = self.errors.root
        cuts = np.pad(root[:, self.objective.basis.size :], [(0, 0), (1, 0)])
        spread = cuts - self._moved(self.covariance.in_slots(root), 0)[..., 0]
        # The intercept is minus the first threshold, and is unknown only if all are.
        errors = np.linalg.norm(spread, axis=0) + 0 * found.std_errors[0, 0]
        check = None
        if self._has_independent_rows:
            arguments = self.objective, self.found.coef, self.design, self.likelihood.observations
            check, notes = check_proportional_odds(*arguments)
            self.notes += notes
        thresholds = Thresholds(
            std_errors=errors,
            cuts_root=None if found.covariance_root is None else cuts,
            proportional_odds=check,
        )
        return replace(found, thresholds=thresholds)

    @property
    def _has_independent_rows(self) -> bool:
        return not (self.problem.is_reweighted or self.problem.source.has_clusters)
