"""What held-out rows say against a fit: that it follows noise, or that it predicts nothing."""

from dataclasses import dataclass, replace

from slopewise.errors import Advice
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.refusals import worded
from slopewise.inference import metrics
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing

_CRITICAL = 2  # standard errors of the held-out loss
_CLEARLY = 0.02  # of R2, or its like
_NO_SKILL = "On held-out rows the model does no better than one that ignores every column."


@dataclass(frozen=True, eq=False)
class Judge:
    class_weights: Array | None  # a fit is judged by the loss that it was asked to lower
    cure: str | None  # for overfitting; None where the fit has taken it, or has no use for it
    has_terms: bool

    @classmethod
    def of(cls, problem: Problem, found: Fit) -> "Judge":
        """Even the best penalty fits its own rows better than others, as do levels' effects."""
        spec, cure = problem.spec, None
        if not (found.shrinkage or found.roots or spec.alpha == "cv" or spec.absorb):
            tuned = Advice(
                'Or let alpha="cv" (--alpha cv) find the penalty that predicts best.',
                {"alpha": "cv"},
            )
            cure = worded("Use fewer terms.", (tuned,), spec, problem.dataset)
        return cls(problem.class_weights, cure, problem.design.size > 0)

    def notes(self, on_train: metrics.Sums | None, held_out: metrics.Sums | None) -> list[Note]:
        if on_train is None or held_out is None:
            return []
        own, new = self._weighed(on_train), self._weighed(held_out)
        if own.skill is None or new.skill is None:
            return []
        if (
            self.cure
            and _gain_from_shrinking(own.skill, new.skill) > _CLEARLY
            and new.loss - own.loss > _CRITICAL * new.losses.std_error
        ):
            message = (
                f"The model overfits: its {own.loss_name} is {held_out.loss:.3g} on held-out rows "
                f"and {on_train.loss:.3g} in training. {self.cure}"
            )
            return [Note("overfit", message)]
        return [Note("no_skill", _NO_SKILL)] if self.has_terms and new.skill <= 0 else []

    def new_level_notes(
        self, names: list[str], held_out: metrics.Sums, as_new: metrics.Sums
    ) -> list[Note]:
        known, new = self._weighed(held_out), self._weighed(as_new)
        if known.skill is None or new.skill is None or known.skill <= 0 or new.skill > -_CLEARLY:
            return []
        baseline = new.loss / (1 - new.skill)
        # One standard error will do: the two losses are of the same rows, and vary together.
        if new.loss - baseline <= new.losses.std_error:
            return []
        message = (
            f"For new levels of {listing(names)}, the model does worse than one that ignores every "
            "column. Slopes within levels need not hold between them. To predict such rows, "
            f"fit another model without {listing(names)}."
        )
        return [Note("new_levels", message, tuple(names))]

    def _weighed(self, sums: metrics.Sums) -> metrics.Sums:
        if self.class_weights is None:
            return sums
        return replace(sums, losses=sums.losses.by_class_weights(self.class_weights))


def _gain_from_shrinking(trained: float, held_out: float) -> float:
    """The skill that new rows would gain if all coefficients were scaled by their best factor.

    The skill at a factor s is about ``trained * s * (2 b - s)``, where b is the calibration slope.
    So b follows from the held-out skill, which is that at 1.
    """
    return (trained - held_out) ** 2 / (4 * trained) if trained > max(held_out, 0) else 0.0
