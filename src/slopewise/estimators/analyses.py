"""What an analyst asks of a fitted model. Each analysis is imported when it is first used."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from slopewise.data.arguments import Arguments
from slopewise.data.options import to_items
from slopewise.errors import InputError, UnavailableError
from slopewise.estimators.reading import offset_and_options
from slopewise.inference.analyses.uncertainty import covariance
from slopewise.model import Model
from slopewise.reporting.analysis import Analysis
from slopewise.support.arrays import Array
from slopewise.support.notes import warn

if TYPE_CHECKING:
    from slopewise.reporting.paper.table import ModelTable


class Analyses(ABC):
    @property
    @abstractmethod
    def _model(self) -> Model: ...

    @property
    def cov_(self) -> Array:
        """The covariance of the summary's coefficients, in their order."""
        try:
            return covariance(self._model.tested)
        except InputError as error:
            raise UnavailableError(str(error)) from None

    def test(self, *hypotheses: str | Iterable[str], level: float | None = None) -> Analysis:
        """Test linear hypotheses such as ``"a = 2 * b"``, each alone and all together."""
        from slopewise.inference.analyses.hypotheses import test_hypotheses

        texts = [text for given in hypotheses for text in to_items(given)]
        return Analysis(test_hypotheses(self._model.tested, texts, level))

    def means(
        self,
        column: str,
        *,
        at: Mapping[str, Any] | None = None,
        by: str | Iterable[str] | None = None,
        scale: str = "response",
        level: float | None = None,
    ) -> Analysis:
        """The adjusted mean at each of a column's levels, on the ``scale`` "response" or "link".

        As in emmeans, other categories' levels count equally, and numbers are at their means.
        """
        from slopewise.inference.analyses.means import marginal_means

        return Analysis(marginal_means(self._model.tested, column, at, by, scale, level))

    def contrasts(
        self,
        column: str,
        *,
        at: Mapping[str, Any] | None = None,
        by: str | None = None,
        level: float | None = None,
    ) -> Analysis:
        """Compare each pair of a category's levels, with Tukey's adjustment."""
        from slopewise.inference.analyses.contrasts import contrast_levels

        return Analysis(contrast_levels(self._model.tested, column, at, by, level))

    def random_effects(self, group: str | None = None) -> Analysis:
        """A mixed model's effects for each level of one factor, with their conditional errors."""
        from slopewise.inference.analyses.random_effects import level_effects

        return Analysis(level_effects(self._model, group))

    def margins(
        self,
        X: Any,
        *,
        at: Mapping[str, Any] | None = None,
        by: str | None = None,
        level: float | None = None,
        sample_weight: Any = None,
        offset: Any = None,
        memory: str | int | None = None,
        **reading: Any,
    ) -> Analysis:
        """Each column's marginal effect, averaged over these rows or within each level of ``by``.

        ``at`` first sets columns to a value, or to each of several. ``exposure`` is ``predict``'s.
        """
        from slopewise.inference.analyses.over_rows import GivenRows, average_margins

        offset, options = offset_and_options(self._model, X, offset, reading)
        given = Arguments(y=None, weights=sample_weight, offset=offset)
        rows = GivenRows(X, given, options, memory)
        findings, notes = average_margins(self._model, rows, at, by, level)
        warn(notes)
        return Analysis(findings)

    def diagnostics(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        memory: str | int | None = None,
        **reading: Any,
    ) -> Analysis:
        """Each training row's fitted value, residual, leverage and Cook's distance."""
        from slopewise.inference.analyses.over_rows import GivenRows, diagnose

        offset, options = offset_and_options(self._model, X, offset, reading)
        given = Arguments(y=y, weights=sample_weight, offset=offset)
        findings, notes = diagnose(self._model, GivenRows(X, given, options, memory))
        warn(notes)
        return Analysis(findings)


Models = Analyses | Iterable[Analyses] | Mapping[str, Analyses]


def compare(*models: Models) -> Analysis:
    """A row for each model: AIC, held-out loss, and a test against the one before, if nested."""
    from slopewise.inference.analyses.comparison import compare_models

    return Analysis(compare_models(_named(models)))


def table(
    *models: Models,
    ratios: bool = False,
    intervals: bool | None = None,
    keep: str | Iterable[str] | None = None,
    labels: Mapping[str, str] | Literal[False] | None = None,
    level: float | None = None,
    to: str = "markdown",
    digits: int = 3,
) -> "ModelTable":
    """Coefficients side by side, or odds or rate ``ratios``, which have ``intervals`` by default.

    The result is text, for "markdown", "latex", "html" or "csv", or the bytes of a "docx". Its
    ``save(path)`` writes any of them. ``labels`` add to a Stata, SPSS or SAS file's own.
    """
    from slopewise.reporting.paper.rows import Lineup
    from slopewise.reporting.paper.table import tabulate

    return tabulate(Lineup(tested(models), ratios, keep, labels, level), intervals, to, digits)


def tested(given: tuple[Any, ...]) -> dict[str, Model]:
    """With the variances of any random effects, which a table lists below the fixed terms."""
    return {
        name: replace(x.tested, record=replace(x.tested.record, random=x.record.random))
        for name, x in _named(given).items()
    }


def _named(given: tuple[Any, ...]) -> dict[str, Model]:
    """A dict names its models; others are numbered."""
    named = given[0] if len(given) == 1 and isinstance(given[0], Mapping) else None
    if named is None:
        models = [model for some in given for model in to_items(some)]
        named = {f"({number})": model for number, model in enumerate(models, 1)}
    if not all(isinstance(model, Analyses) for model in named.values()):
        raise InputError("Give fitted models, one by one or as a list or a dict by name.")
    return {str(name): model._model for name, model in named.items()}
