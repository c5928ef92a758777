"""What a shrunk fit learned, for the summary and the report."""

from collections import defaultdict
from functools import partial

import numpy as np

from slopewise.engine.hessian.posterior import contrast_share
from slopewise.engine.strengths import FLAT, Learner
from slopewise.engine.strengths.projections import projection_moments
from slopewise.fitting.estimation.problem import Problem
from slopewise.model.record import Shrinkage
from slopewise.support.arrays import Array
from slopewise.terms.designs.table_design import TableDesign


def describe_shrinkage(problem: Problem, learners: list[Learner]) -> Shrinkage:
    edfs = [learner.fit.edf() for learner in learners]
    pairs = list(zip(learners, edfs, strict=True))
    components = learners[0].coordinates.components
    kinds = np.tile([one.kind for one in components], len(learners))
    used = np.concatenate([learner.coordinates.by_component(edf) for learner, edf in pairs])
    strengths = np.concatenate([learner.strengths for learner in learners])

    def typical(chosen: Array) -> float:
        return float(np.exp(np.average(np.log(strengths[chosen]), weights=used[chosen])))

    groups = _slot_groups(problem)
    by_slot = np.sum([_edf_by_slot(learner, edf) for learner, edf in pairs], axis=0)
    shares = np.mean([_shares(problem, learner, groups) for learner in learners], axis=0)
    losses = [x.fit.estimated_loss(edf, x.rows) for x, edf in pairs]
    errors = [_std_errors(problem, learner) for learner in learners]
    return Shrinkage(
        alpha=typical(kinds != FLAT) if (kinds != FLAT).any() else problem.weak_alpha,
        strengths={str(kind): typical(kinds == kind) for kind in np.unique(kinds) if kind != FLAT},
        edf=float(used.sum()),
        loss=sum(learner.fit.loss for learner in learners),
        held_out_loss=sum(losses),
        group_edf=np.bincount(groups[groups >= 0], by_slot[groups >= 0], len(shares)),
        group_shares=shares,
        std_errors={name: np.vstack([one[name] for one in errors]) for name in errors[0]},
    )


def _slot_groups(problem: Problem) -> Array:
    """The number of each slot's group, or -1."""
    design = problem.design
    groups = np.full(design.slots, -1)
    if not isinstance(design, TableDesign):
        groups[design.coef_slots] = np.arange(design.size)
        return groups
    number, name = -1, None
    for term, _, slots in design.placed:
        number, name = number + (term.group != name), term.group
        groups[slots] = number
    return groups


def _edf_by_slot(learner: Learner, edf: Array) -> Array:
    """A shape's is put on its last slot, which is always its own term's."""
    coordinates = learner.coordinates
    by_slot = np.zeros(coordinates.slots)
    for one, span in zip(coordinates.components, coordinates.spans, strict=True):
        if one.shapes.ndim == 1:
            by_slot[one.slots] += edf[span]
        else:
            by_slot[one.slots[-1]] += edf[span].sum()
    return by_slot


def _shares(problem: Problem, learner: Learner, groups: Array) -> Array:
    coef, slots = learner.fit.coef, np.flatnonzero(groups >= 0)
    size = int(groups.max()) + 1
    if size == 1:
        variances = np.array([float(coef[:, slots].any())])
    elif len(slots) == size:
        squares = np.sum((coef[:, slots] * problem.moments.deviation[slots]) ** 2, axis=0)
        variances = np.bincount(groups[slots], squares, size)
    else:
        from scipy.sparse import csr_array

        columns = groups[slots] + size * np.arange(len(coef))[:, None]  # for each output and group
        places = np.tile(slots, len(coef)), columns.ravel()
        matrix = csr_array((coef[:, slots].ravel(), places), (len(groups), size * len(coef)))
        sums = learner.objective.source.reduce(partial(projection_moments, matrix))
        means, squares = sums.reshape(2, len(coef), size) / problem.moments.weight
        variances = np.maximum(squares - means**2, 0).sum(axis=0)
    return variances / (variances.sum() or 1)


def _std_errors(problem: Problem, learner: Learner) -> dict[str, Array]:
    coordinates, design = learner.coordinates, problem.design
    terms = design.terms
    names, parts = {term.name for term in terms if term.penalties}, defaultdict(list)
    for one, span in zip(coordinates.components, coordinates.spans, strict=True):
        if one.name in names and one.shapes.ndim == 2:
            parts[one.name].append((span, one.shapes))
    if not parts:
        return {}
    share, unit = contrast_share(learner.objective.family), learner.dispersion / learner.rows
    unresolved = learner.unresolved()

    def of(root: Array, name: str) -> Array:
        own = parts[name]
        lines, shapes = np.hstack([root[:, x] for x, _ in own]), np.hstack([x for _, x in own])
        variances = np.einsum("ij,ij->i", shapes @ (lines.T @ lines), shapes)
        return np.sqrt(share * (unit * np.maximum(variances, 0) + unresolved.get(name, 0)))

    roots = learner.fit.posterior.roots
    return {name: np.array([of(root, name) for root in roots]) for name in parts}
