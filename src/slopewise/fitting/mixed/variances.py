"""What a mixed model keeps of its random effects, in the units of the columns."""

from dataclasses import replace

import numpy as np

from slopewise.families import Family
from slopewise.fitting.mixed.fit import MixedFit
from slopewise.model import Model
from slopewise.model.record import RandomFactor, Variances
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing
from slopewise.terms import RandomEffects
from slopewise.terms.plain.random_effects import random_terms

_LATENT_SCORES = np.linspace(-40, 40, 80_001)


def with_variances(model: Model, found: MixedFit) -> Model:
    mode, factors = found.maximum.mode, found.factors
    relative, by_name, notes = mode.roots.covariances(), {}, []
    each = factors.terms, factors.unmixing, factors.moments, mode.roots.matrices, relative
    for *parts, blocks in zip(*each, mode.system.inverse_blocks, strict=True):
        term, unmixing, moments, root, own = parts
        covariance = mode.dispersion * unmixing @ own @ unmixing.T * term.correlated
        lines = np.sqrt(mode.dispersion) * unmixing @ (root * (own.diagonal() > 0)[:, None])
        by_name[term.name] = RandomFactor(
            group=term.factor.name,
            effects=term.effects,
            covariance=covariance,
            variance=float(np.sum(covariance * moments)),
            conditional=lines @ np.tensordot(lines, blocks[..., :-1], 1),
        )
        notes += _boundary_notes(term, covariance, own)
    noise = _noise(found)
    variances = Variances(
        factors=[by_name[term.name] for term in random_terms(model.design.terms)],
        noise=noise,
        residual=noise * found.fixed.dataset.weight_unit * _mean_weight(found)
        if mode.family.is_quadratic
        else None,
    )
    result = replace(model.record.result, notes=[*model.record.result.notes, *notes])
    status = model.record.status | {"constant": list[int]()}
    return replace(
        model, record=replace(model.record, random=variances, result=result, status=status)
    )


def _mean_weight(found: MixedFit) -> float:
    return found.fixed.moments.weight / found.fixed.independent_rows


def _noise(found: MixedFit) -> float:
    """A typical row's, on the scale of the linear predictor: Nakagawa, Johnson and Schielzeth
    (2017), "The coefficient of determination R2 and intra-class correlation coefficient from
    generalized linear mixed-effects models revisited and expanded".
    """
    family, moments = found.maximum.mode.family, found.fixed.moments
    if family.is_quadratic:
        return found.maximum.mode.dispersion / _mean_weight(found)
    if family.classifies or family.response.has_trials:
        return _latent_variance(family)
    mean = moments.target_sums[:, None] / moments.weight
    return float(np.log1p(1 / family.information(family.link.scores(mean), mean)[0, 0]))


def _latent_variance(family: Family) -> float:
    """Of the distribution whose function the link inverts."""
    shares = np.diff(family.link.mean(_LATENT_SCORES[None])[0])
    return float(np.cov(_LATENT_SCORES[1:], aweights=np.abs(shares), ddof=0))


def _boundary_notes(term: RandomEffects, covariance: Array, own: Array) -> list[Note]:
    group = term.factor.name
    if none := [x for x, size in zip(term.effects, covariance.diagonal(), strict=True) if not size]:
        message = (
            f"The variance of {listing(none)} between the levels of {group} is estimated as zero: "
            "they differ no more than chance would make them. That is an answer, not a failure."
        )
    elif np.linalg.matrix_rank(own, hermitian=True) < len(own):
        message = (
            f"The random effects of {group} are estimated as perfectly correlated, so the rows "
            "cannot bear them all. Fewer slopes fit about as well."
        )
    else:
        return []
    return [Note("singular", message, term.factor.columns)]
