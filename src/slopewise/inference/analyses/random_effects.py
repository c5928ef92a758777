"""Each level's random effects, and a mixed model as analyses of its rows need it."""

from dataclasses import replace

import numpy as np

from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import AnalysisTable
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import listing, unknown
from slopewise.terms import Category, RandomEffects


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
    """The model that is tested, with its random effects as they were estimated and no errors."""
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
