"""Clustered standard errors: the usual ones, or CR2 where the clusters are few or uneven."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from slopewise.engine.blocks import Block
from slopewise.engine.sources import Source
from slopewise.errors import InputError
from slopewise.fitting.statistics.likelihood import Likelihood
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.few_clusters import Adjusted, FewClusters
from slopewise.support.arrays import Array
from slopewise.support.notes import Note

_FEW = 50  # clusters
_UNEVEN = 1 / 15  # one cluster's leverage. If so few decide a term, the usual 5% test is at 8%
_MOST_BY_DEFAULT = 20_000  # clusters
_WORK_BY_DEFAULT = 2e10  # rows times columns squared
_CELLS_BY_DEFAULT, _MOST_CELLS = 5e6, 2e8  # clusters times columns squared


class Errors(NamedTuple):
    kind: str
    covariance: Covariance  # whose bread they have
    root: Array  # of the covariance, by the parameters
    df: float | None  # of the t distribution; None for the normal
    reason: str | None = None  # follows "because"
    notes: tuple[Note, ...] = ()
    clusters: tuple[int, ...] = ()  # how many, in each way
    clustered_by: tuple[str, ...] = ()
    adjusted: Adjusted | None = None  # of CR2
    excess: float | None = None  # Pearson's ratio, where they allow for overdispersion
    has_floor: bool = False  # whether classic errors stand in where there are no residuals
    negative: Array | None = None  # the root of what two ways gave below zero, and was left out


def clustered(fit: Likelihood, covariance: Covariance, source: Source) -> Errors:
    """The blocks of ``source`` are the fit's, with their clusters."""
    asked, family = fit.spec.errors, fit.family
    source = covariance.counted_rows(source)
    usual = covariance.clustered(source, family.is_quadratic if asked == "auto" else asked == "hc1")
    count = min(usual.counts)
    errors = Errors(
        kind="cluster",
        covariance=covariance,
        root=usual.root,
        df=count - 1 if family.has_dispersion else None,
        clusters=tuple(usual.counts),
        negative=usual.negative,
    )
    if asked not in ("auto", "cr2"):
        return _doubted(errors) if count < _FEW else errors
    if len(usual.counts) > 1:
        return errors if count >= _FEW else _of_two_ways(fit, errors, source)
    few = FewClusters(covariance, source, fit.problem.is_reweighted)
    if asked == "cr2":
        if count * few.width**2 > _MOST_CELLS:
            raise InputError(
                f"CR2 errors are too costly for {count:,} clusters and {few.width:,} terms. Leave "
                "errors out."
            )
        return _adjusted(errors, few, reason=None)
    if count > _MOST_BY_DEFAULT:
        return errors
    squares = few.width**2
    if count * squares > _CELLS_BY_DEFAULT or source.shape.rows * squares > _WORK_BY_DEFAULT:
        return _doubted(errors._replace(df=count - 1)) if count < _FEW else errors
    if count < _FEW:
        return _adjusted(errors, few, reason="the clusters are few")
    if few.greatest_leverage() > _UNEVEN:
        return _adjusted(errors, few, reason="some clusters have high leverage")
    return errors


def _adjusted(errors: Errors, few: FewClusters, reason: str | None) -> Errors:
    """Without a ``reason`` they were asked for, and are clubSandwich's to the letter."""
    found = few.adjusted(is_calibrated=reason is not None)
    root, df = errors.covariance.sandwich(found.meat), errors.clusters[0] - 1
    return errors._replace(kind="cr2", root=root, df=df, adjusted=found, reason=reason)


def _of_two_ways(fit: Likelihood, both: Errors, source: Source) -> Errors:
    """With few clusters the sum of both ways, less their overlap, is often too small by chance.

    So it is raised to each way's own errors, and tested as the way with fewer clusters is.
    """
    covariance = both.covariance
    each = (clustered(fit, covariance, source.map(partial(_one_way, way))) for way in range(2))
    fewer, more = sorted(each, key=lambda one: one.clusters)
    return fewer._replace(
        root=covariance.raised(both.root, covariance.raised(fewer.root, more.root)),
        clusters=both.clusters,
        reason="the clusters are few. They are no less than either way's own",
    )


def _one_way(way: int, block: Block) -> Block:
    assert block.clusters is not None
    return replace(block, clusters=block.clusters[:, way : way + 1])


def _doubted(errors: Errors) -> Errors:
    message = f"With only {min(errors.clusters)} clusters, these errors tend to be too small."
    return errors._replace(notes=(Note("clusters", message),))
