"""Each level's random effects, and a mixed model as analyses of its rows need it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import AnalysisTable
from slopewise.inference.analyses.uncertainty import LARGEST_SAVED_COVARIANCE
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import listing, unknown
from slopewise.terms import Category, RandomEffects
from slopewise.terms.plain.random_effects import random_terms


def level_effects(model: Model, group: str | None) -> AnalysisTable:
    """``group`` may be left out where there is only one."""
    if (random := model.record.random) is None:
        raise InputError("This model has no random effects. Fit it with random, or (1 | g).")
    placed = [one for one in model.design.placed if isinstance(one.term, RandomEffects)]
    names = [factor.group for factor in random.factors]
    if group is None and len(names) > 1:
        raise InputError(f"Name one of the factors: {listing(names)}.")
    wanted = sorted(str(group or names[0]).split(":"))
    found = [at for at, name in enumerate(names) if sorted(name.split(":")) == wanted]
    if not found:
        raise unknown("random factor", group, names)
    (term, coefs, _), factor = placed[found[0]], random.factors[found[0]]
    assert isinstance(term, RandomEffects) and isinstance(term.factor, Category)
    levels = term.factor.feature.levels
    return AnalysisTable(
        title=f"Random effects of {factor.group}",
        labels={
            "level": [level for level in levels for _ in factor.effects],
            "term": factor.effects * len(levels),
        },
        figures={
            "estimate": model.coef[0, coefs].reshape(term.width, -1).T.ravel(),
            "std_error": np.sqrt(np.einsum("aaj->ja", factor.conditional)).ravel(),
        },
        lines=[
            "Each is added to the fixed terms. Its error is the conditional standard deviation, "
            "which takes those and the variances as known."
        ],
        headings={"std_error": "std error"},
    )


def over_levels(model: Model) -> Model:
    """The model that is tested. Random effects are in it as they were estimated, without errors."""
    tested = model.tested
    statistics = tested.record.statistics
    if model.record.random is None or statistics is None or statistics.information is None:
        return tested
    is_fixed = np.ones(1 + model.design.size, bool)
    for term, coefs, _ in model.design.placed:
        is_fixed[1:][coefs] = not isinstance(term, RandomEffects)

    def widened(lines: Array) -> Array:
        whole = np.zeros((*lines.shape[:-1], len(is_fixed)))
        whole[..., is_fixed] = lines
        return whole

    known, root = statistics.information, statistics.covariance_root
    if model.design.size > LARGEST_SAVED_COVARIANCE and statistics.dfs is not None:
        statistics = replace(statistics, df=float(np.nanmin(statistics.dfs)), dfs=None)
    aliases, variation = known.aliases, known.variation
    known = replace(
        known,
        aliases=None if aliases is None else widened(aliases),
        variation=variation and replace(variation, root=widened(variation.root)),
    )
    statistics = replace(
        statistics,
        std_errors=widened(statistics.std_errors),
        covariance_root=None if root is None else widened(root),
        dfs=None
        if statistics.dfs is None
        else widened(statistics.dfs) + np.where(is_fixed, 0, np.nan),
        information=known,
    )
    places = np.flatnonzero(is_fixed[1:])
    status = {kind: places[marked].tolist() for kind, marked in tested.record.status.items()}
    return replace(
        model, classical=None, record=replace(model.record, statistics=statistics, status=status)
    )


def differ_in_fixed_terms(models: Collection[Model]) -> bool:
    """Where some have a restricted likelihood, which compares only among the same fixed terms."""
    terms = {
        frozenset(one.tested.design.coef_names) if one.record.random else None for one in models
    }
    return len(terms) > 1 and any(one.record.result.method == "reml" for one in models)


def by_full_likelihood(model: Model) -> Model:
    """With the figures of the fit by maximum likelihood, in place of REML's."""
    tested = model.tested
    statistics = tested.record.statistics
    if statistics is None or (full := statistics.figures.get("ml_log_likelihood")) is None:
        return model
    figures = dict(statistics.figures)
    gain = full - (figures["log_likelihood"] or 0)
    for key, factor in (("log_likelihood", 1), ("aic", -2), ("bic", -2)):
        figures[key] = (figures[key] or 0) + factor * gain
    record = replace(tested.record, statistics=replace(statistics, figures=figures))
    return replace(model, classical=replace(tested, record=record))


def has_random_effects_of(large: Model, small: Model) -> bool:
    """Each variance and each correlation."""
    mine, theirs = (
        {
            (frozenset(term.factor.columns), term.effects[a], term.effects[b])
            for term in random_terms(one.design.terms)
            for a, b in np.argwhere(term.correlated).tolist()
        }
        for one in (large, small)
    )
    return theirs <= mine
