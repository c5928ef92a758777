"""Whether each column has the same effect at every threshold of an ordinal model.

It is Rao's score test against the model with a coefficient for each threshold, by the expected
information. Nothing is fitted again.
"""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis, Objective, sums
from slopewise.errors import Advice
from slopewise.families.distributions.ordinal import Ordinal
from slopewise.inference.distributions import chi_squared_test
from slopewise.model import Test
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing
from slopewise.support.numerics.linalg import Factor
from slopewise.terms.designs.design import Design

_MOST_PARAMETERS = 2000
_ALARM = 0.01


def check_proportional_odds(
    objective: Objective, coef: Array, design: Design, observations: float
) -> tuple[Test | None, list[Note]]:
    family, basis = objective.family, objective.basis
    assert isinstance(family, Ordinal)
    cuts, size = len(family.cuts), basis.size
    if cuts < 2 or size < 2:
        return None, []
    if cuts * size > _MOST_PARAMETERS:
        return None, [Note("model_check", "The model is too large to test for proportional odds.")]
    gradient, information = objective.source.reduce(partial(_sums, family, basis, coef))
    # The fitted parameters come first: each threshold's own constant, and the common slopes.
    places = np.arange(cuts * size).reshape(cuts, size)
    common = np.kron(np.ones((1, cuts)), np.eye(size)[1:])
    fitted, extra = np.vstack([np.eye(cuts * size)[places[:, 0]], common]), places[1:, 1:].ravel()
    across = information[extra] @ fitted.T
    carried = Factor(fitted @ information @ fitted.T).solve_each(across)
    variance = information[np.ix_(extra, extra)] - carried @ across.T
    score = gradient[extra] - carried @ (fitted @ gradient)
    # Thresholds that a level's rows never come near say nothing of it.
    is_informed = variance.diagonal() > 1e-9 * variance.diagonal().max()
    slots = np.tile(basis.origins[1:], cuts - 1)

    def test(name: str, chosen: Array) -> Test:
        at = np.flatnonzero(chosen & is_informed)
        statistic = score[at] @ Factor(variance[np.ix_(at, at)]).solve(score[at])
        statistic *= observations / objective.moments.weight
        return chi_squared_test(name, statistic, len(at), kind="score")

    overall = test("proportional odds", is_informed)
    if overall.p_value is None or overall.p_value >= _ALARM:
        return overall, []
    singles = [test(g.name, np.isin(slots, design.coef_slots[g.coefs])) for g in design.groups]
    names = tuple(one.name for one in singles if one.p_value is not None and one.p_value < _ALARM)
    fault = "odds are not proportional" if family.link.ratio_name else "slopes are not parallel"
    message = (
        f"The {fault} (p = {overall.p_value:.2g}): the effects"
        f"{f' of {listing(names)}' if names else ''} differ between thresholds, and each "
        "coefficient is an average of them."
    )
    softmax = Advice("--model softmax does not assume that they are alike.", {"model": "softmax"})
    return overall, [Note("proportional_odds", message, names, advice=(softmax,))]


def _sums(family: Ordinal, basis: Basis, coef: Array, block: Block) -> tuple[Array, Array]:
    scores, edges, cuts = block.scores(coef), family.ordered.edges[:, None], len(family.cuts)
    shares = np.maximum(np.exp(family.ordered.log_share(scores, edges[:-1], edges[1:])), 1e-150)
    heights = np.exp(family.link.log_slope(edges[1:-1] - scores))
    residuals = (np.arange(cuts + 1)[:, None] == block.target) / shares
    gradient = block.transpose_times(heights * np.diff(residuals, axis=0) * block.weights)
    information = np.zeros((cuts, basis.size, cuts, basis.size))
    for k, height in enumerate(heights * block.weights):
        own = height * heights[k] * (1 / shares[k] + 1 / shares[k + 1])
        information[k, :, k] = sums.gram(block, basis, own)
        if k:
            shared = sums.gram(block, basis, height * heights[k - 1] / shares[k])
            information[k, :, k - 1] = information[k - 1, :, k] = -shared
    return basis.pull(gradient).ravel(), information.reshape(cuts * basis.size, -1)
