"""Which standard errors a classical fit gets, and the covariance behind them."""

from typing import NamedTuple

from slopewise.fitting.likelihood import Likelihood
from slopewise.fitting.problem import Problem
from slopewise.inference.overdispersion import measure_overdispersion
from slopewise.support.arrays import Array
from slopewise.support.notes import Note

SANDWICHES = ("cluster", "hc0", "hc1", "hc2", "hc3")
_FEW_CLUSTERS = 30


class StandardErrors(NamedTuple):
    kind: str
    root: Array  # of the covariance, by the parameters
    df: float | None  # of the t distribution; None for the normal
    notes: tuple[Note, ...] = ()
    clusters: tuple[int, ...] = ()  # how many, in each way
    excess: float | None = None  # Pearson's ratio, where they allow for overdispersion


def asked_errors(problem: Problem) -> str:
    """Class weights and sampling weights are no counts, so the likelihood's own are wrong."""
    settings = problem.settings
    if problem.source.has_clusters:
        return "cluster"
    if settings.wants_robust_errors:
        return str(settings.errors)
    if problem.weight_kind == "sampling":
        return "hc1"
    return str(settings.errors) if problem.class_weights is None else "hc0"


def standard_errors(fit: Likelihood) -> StandardErrors | None:
    """None where no rows are left to estimate them from."""
    kind, family, covariance = asked_errors(fit.problem), fit.family, fit.covariance
    if fit.residual_df <= 0 and (family.has_dispersion or kind not in ("auto", "classic")):
        return None
    if kind == "cluster":
        return _clustered(fit)
    df = fit.residual_df if family.has_dispersion else None
    if kind in SANDWICHES:
        return StandardErrors(kind, covariance.robust(kind), df)
    if family.checks_dispersion and fit.residual_df > 0:
        return _of_counts(fit, kind)
    return StandardErrors("classic", covariance.classic(fit.dispersion), df)


def _of_counts(fit: Likelihood, asked: str) -> StandardErrors:
    covariance, parameters = fit.covariance, round(fit.covariance.parameters)
    found = measure_overdispersion(fit.family, fit.fitted_rows, parameters, covariance.counts)
    is_suspect = found.is_evident or found.has_fractions
    notes = (found.note(fit.family, asked != "classic"),) if is_suspect else ()
    if asked == "quasi":
        kind, root = asked, covariance.classic(fit.dispersion * found.ratio)
    elif asked == "auto" and is_suspect:
        kind, root = "overdispersed", covariance.robust("hc3", fit.noise * found.ratio)
    else:
        return StandardErrors("classic", covariance.classic(fit.dispersion), None, notes)
    return StandardErrors(kind=kind, root=root, df=fit.residual_df, notes=notes, excess=found.ratio)


def _clustered(fit: Likelihood) -> StandardErrors:
    asked, family, messages = fit.settings.errors, fit.family, []
    corrects_df = family.is_quadratic if asked in ("auto", "classic") else asked == "hc1"
    root, counts, is_mended = fit.covariance.clustered(corrects_df)
    if is_mended:
        messages.append("Two-way clustering gave negative variances, which were raised to zero.")
    if (clusters := min(counts)) < _FEW_CLUSTERS:
        messages.append(f"With only {clusters} clusters, clustered errors tend to be too small.")
    return StandardErrors(
        kind="cluster",
        root=root,
        df=clusters - 1 if family.has_dispersion else None,
        notes=tuple(Note("clusters", message) for message in messages),
        clusters=tuple(counts),
    )
