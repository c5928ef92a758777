"""Which standard errors a classical fit gets, and the covariance behind them.

By default they are the classic ones, unless rows are known to be related or a score test shows
that those are too small. The errors that match then follow, and never fall below the classic.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from slopewise.data.plan import Plan, Roles
from slopewise.engine.blocks import Block
from slopewise.engine.hessian.within import codes_of
from slopewise.families import Family
from slopewise.families.distributions.quantile import Quantile
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.rows.independence import time_column
from slopewise.fitting.statistics.clustered_errors import Errors, clustered
from slopewise.fitting.statistics.likelihood import Likelihood
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.score_tests import HARMLESS, UNDERSTATED, ScoreTests
from slopewise.inference.covariance.series import in_time, periods
from slopewise.inference.overdispersion import measure_overdispersion
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count

ROW_SANDWICHES = ("hc0", "hc1", "hc2", "hc3", "hc4")
_FEWEST_GROUPS = 10  # levels or times. Fewer are seldom a sample, and would leave a test no power
_MANY_LEVELS, _MANY_PARAMETERS = 30, 50


class _Classic(NamedTuple):
    """What the likelihood gives, and the least that any default errors are."""

    errors: Errors
    floor: Array


def is_sandwich(problem: Problem) -> bool:
    """Before any test. Under class or sampling weights, the likelihood's own errors are wrong."""
    is_asked = problem.spec.wants_robust_errors or problem.source.has_clusters
    return is_asked or problem.is_reweighted


def standard_errors(fit: Likelihood, levels: tuple[str, ...], thorough: bool) -> Errors | None:
    """None where no rows are left to estimate them from.

    ``levels`` names the categories that were absorbed, in the order of their codes.
    """
    problem, asked = fit.problem, fit.spec.errors
    is_plain = not (fit.family.has_dispersion or is_sandwich(problem) or asked == "quasi")
    if fit.residual_df <= 0:
        return _classic(fit).errors if is_plain else None
    if problem.source.has_clusters:
        return _of_known_clusters(fit)
    if asked == "hac":
        return _in_time(fit.covariance)
    if asked in ROW_SANDWICHES:
        return _by_rows(fit, fit.covariance, str(asked))
    classic = _classic(fit)
    if asked != "auto" or fit.is_exact or (fit.spec.firth and not problem.is_reweighted):
        return classic.errors
    tests = ScoreTests(fit.covariance, fit.mean_loss)
    notes: list[Note] = []
    if found := _of_related_rows(fit, tests, levels, notes):
        return _at_least(found, classic)
    errors = _of_independent_rows(fit, tests, classic)
    if errors is not classic.errors and not problem.is_reweighted and _has_many_levels(fit, levels):
        # The test of correlation is weak where the variance is uneven. Clusters allow for both.
        found = _by_levels(fit, len(levels) - 1, levels[-1])
        uneven = errors.reason or "the counts are overdispersed"
        reason = _joined(f"{uneven}, and rows of one {levels[-1]} may be related", found.reason)
        return _at_least(found._replace(reason=reason), classic)
    if thorough and tests.finds_correlation_in_order():
        notes.append(_order_note(problem))
    return errors._replace(notes=(*errors.notes, *notes))


def _order_note(problem: Problem) -> Note:
    sentences = ["Neighbouring rows have correlated residuals, so the errors may be too small."]
    if not problem.spec.splits_in_time:
        sentences.append("If related rows stand together, name their label with --groups.")
    if not problem.source.has_time:
        sentences.append("If the rows are one series, name its column of time with --time.")
    return Note("serial", " ".join(sentences))


def _of_known_clusters(fit: Likelihood) -> Errors:
    dataset = fit.problem.dataset
    errors = clustered(fit, fit.covariance, fit.objective.source)
    if dataset.has("clusters") or dataset.has("groups"):
        reason = None if dataset.has("clusters") else "the rows of a group are related"
        roles = dataset.plan.roles if isinstance(dataset.plan, Plan) else Roles()
        names = roles.clusters or tuple(filter(None, [roles.groups]))
        return errors._replace(reason=_joined(reason, errors.reason), clustered_by=names)
    assert dataset.copies is not None
    share = f"{1 - dataset.copies.share:.0%} of the rows are copies of others"
    note = Note(
        "copies",
        f"About {share}, more than chance can explain, so each counts once as evidence. If they "
        'are separate observations, pass weight_kind="counts".',
    )
    errors = errors._replace(reason=_joined(share, errors.reason), notes=(*errors.notes, note))
    return _at_least(errors, _classic(fit))


def _of_related_rows(
    fit: Likelihood, tests: ScoreTests, levels: tuple[str, ...], notes: list[Note]
) -> Errors | None:
    """Where the levels or the times are too few to go by, it only adds to the ``notes``."""
    named = [at for at, name in enumerate(levels) if name in (fit.spec.absorb or ())]
    sizes = [len(own) for own in system.levels.by_size] if (system := fit.covariance.levels) else []
    each = sorted(((tests.within(partial(_codes, x), sizes[x]), x) for x in named), reverse=True)
    for found, at in (one for one in each if one[0].ratio):
        if found.groups < _FEWEST_GROUPS:
            message = (
                f"The slopes differ between the {found.groups} levels of {levels[at]}, or their "
                f"rows are related. To speak of other levels than these, cluster by {levels[at]}."
            )
            notes.append(Note("clusters", message, (levels[at],)))
            continue
        errors = _by_levels(fit, at, levels[at])
        reason = f"residuals are correlated within the levels of {levels[at]}"
        return errors._replace(reason=_joined(reason, errors.reason))
    if not (fit.problem.source.has_time and (found := tests.in_time(periods)).ratio):
        return None
    name = time_column(fit.problem.dataset) or "time"
    if found.groups >= _FEWEST_GROUPS:
        return _in_time(_robust(fit))._replace(reason=f"residuals are correlated over {name}")
    message = (
        f"Rows with the same {name} have correlated residuals, and {found.groups} times are too "
        f"few to allow for that. Give each time an effect of its own, as with C({name})."
    )
    notes.append(Note("serial", message, (name,)))
    return None


def _of_independent_rows(fit: Likelihood, tests: ScoreTests, classic: _Classic) -> Errors:
    problem, covariance = fit.problem, fit.covariance
    if classic.errors.kind == "kernel":  # a sandwich already
        return classic.errors
    # Beside many levels of two rows each, any more than HC2 would multiply the variance.
    by_leverage = "hc2" if covariance.parameters > _MANY_PARAMETERS else "hc4"
    if problem.weight_kind == "sampling":
        errors = _by_rows(fit, covariance, "hc1")._replace(
            reason="the weights are sampling weights"
        )
        if covariance.cuts:
            return errors
        if UNDERSTATED * (1 - covariance.leverages.greatest) ** 4 < 1:
            reason = f"{errors.reason}, and some rows have high leverage"
            wider = _by_rows(fit, covariance, by_leverage)._replace(reason=reason)
            errors = wider if covariance.exceeds(wider.root, errors.root, UNDERSTATED) else errors
        noise = fit.dispersion if fit.family.has_dispersion else 1.0
        return errors._replace(root=covariance.with_lone_rows(errors.root, noise), has_floor=True)
    if problem.class_weights is not None:
        return _by_rows(fit, covariance, "hc0")._replace(reason="the classes are weighted")
    if classic.errors.excess is not None:
        errors = _by_rows(fit, covariance, by_leverage)
        return _at_least(errors._replace(kind="overdispersed", df=fit.residual_df), classic)
    if fit.family.has_dispersion and tests.finds_uneven_variance():
        errors = _at_least(_by_rows(fit, _robust(fit), by_leverage), classic)
        if covariance.exceeds(errors.root, classic.floor, HARMLESS):
            return errors._replace(reason="the variance of the residuals is uneven")
    return classic.errors


def _classic(fit: Likelihood) -> _Classic:
    """Counts may vary more than their model allows, which raises the floor."""
    family, covariance, asked = fit.family, fit.covariance, fit.spec.errors
    if family.slope_variance is not None:
        is_raised = isinstance(family, Quantile) and family.thinning < 1
        reason = (
            "the residuals near the fit are sparser than the kernel shows" if is_raised else None
        )
        errors = _by_rows(fit, covariance, "kernel")._replace(reason=reason)
        return _Classic(errors, errors.root)
    root = covariance.classic(fit.dispersion)
    errors = Errors("classic", covariance, root, fit.residual_df if family.has_dispersion else None)
    if not (family.checks_dispersion and fit.residual_df > 0) or fit.problem.is_reweighted:
        return _Classic(errors, root)
    parameters = round(covariance.parameters)
    found = measure_overdispersion(family, fit.fitted_rows, parameters, covariance.counts)
    is_suspect = found.is_evident or found.has_fractions
    if is_suspect:
        errors = errors._replace(notes=(found.note(family, asked != "classic"),))
    if asked == "quasi" or (asked == "auto" and is_suspect):
        root = covariance.classic(fit.dispersion * found.ratio)
        errors = errors._replace(kind="quasi", root=root, df=fit.residual_df, excess=found.ratio)
    return _Classic(errors, root)


def _at_least(errors: Errors, classic: _Classic) -> Errors:
    return errors._replace(
        root=errors.covariance.raised(errors.root, classic.floor),
        notes=(*errors.notes, *classic.errors.notes),
        excess=classic.errors.excess,
        has_floor=True,
    )


def _has_many_levels(fit: Likelihood, levels: tuple[str, ...]) -> bool:
    """Whether the largest absorbed category was named, and clustering by it costs little power."""
    if (system := fit.covariance.levels) is None or levels[-1] not in (fit.spec.absorb or ()):
        return False
    return bool((system.weights[system.rest :] > 0).sum() >= _MANY_LEVELS)


def _by_levels(fit: Likelihood, category: int, name: str) -> Errors:
    source = fit.objective.source.map(partial(_clustered_by, category))
    return clustered(fit, _robust(fit), source)._replace(clustered_by=(name,))


def _by_rows(fit: Likelihood, covariance: Covariance, kind: str) -> Errors:
    df = fit.residual_df if fit.family.has_dispersion else None
    return Errors(kind, covariance, covariance.robust(kind), df)


def _in_time(covariance: Covariance) -> Errors:
    errors = Errors("hac", covariance, *in_time(covariance))
    message = (
        f"So few times leave the tests only {count(errors.df or 0, 'degree')} of freedom, and "
        "little power."
    )
    return errors._replace(notes=(Note("serial", message),)) if (errors.df or 0) < 3 else errors


def _robust(fit: Likelihood) -> Covariance:
    covariance, family = fit.covariance, fit.family
    is_same = type(family).robust_information is Family.robust_information
    return covariance if is_same or covariance.is_robust else replace(covariance, is_robust=True)


def _joined(*reasons: str | None) -> str | None:
    return ", and ".join(filter(None, reasons)) or None


def _codes(category: int, block: Block) -> Array:
    return codes_of(block)[category].astype("int64")


def _clustered_by(category: int, block: Block) -> Block:
    return replace(block, clusters=_codes(category, block)[:, None])
