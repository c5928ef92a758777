"""Objectives built straight from arrays, for tests of the engine alone."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from slopewise.engine.blocks import Block, DenseRows, ScatteredRows, measure
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers import choose
from slopewise.engine.sources import MemorySource
from slopewise.support.system.threads import serial_blas


def objective_of(family, X, y, penalty=None, offset=None, compiled=None, dense=DenseRows):
    rows, columns = X.shape
    scattered = None
    if sparse.issparse(X):
        X, scattered = np.zeros((rows, 0)), ScatteredRows(X.indptr, X.indices, X.data, columns)
    block = Block(
        dense=dense(X),
        scattered=scattered,
        numbers=range(rows),
        weights=np.ones(rows),
        target=y.astype(np.int32) if family.classifies else y.astype(float).reshape(rows, -1),
        offset=None if offset is None else offset[:, None],
    )
    source = MemorySource.of(block, compiled=compiled)
    moments = source.reduce(lambda block: measure(block, family))
    free = (moments.deviation > 0) | (np.arange(columns + 1) == 0)
    return Objective(
        source=source.map(lambda block: block.centred(moments.centre)),
        family=family,
        moments=moments,
        basis=Basis.of(free, np.where(moments.deviation > 0, moments.deviation, 1), moments.shift),
        penalty=penalty or Penalty.none(columns + 1),
    )


def ridge(alpha, columns, lasso=0.0):
    terms = np.r_[0, np.ones(columns)]
    return Penalty(alpha * terms, lasso * terms)


@serial_blas
def solved(objective, method=None, **options):
    """The minimum, by the method that its shape picks or by the one named."""
    picker = choose.choose_method
    try:
        choose.choose_method = (lambda _: method) if method else picker
        indicators = np.zeros(len(objective.basis.scale), dtype=bool)
        return choose.minimise(replace(objective, memo={}), indicators, **options)
    finally:
        choose.choose_method = picker


def coefficients(objective, solution):
    """Outputs by slots, for the columns as they were given."""
    params = solution.params + (0 if solution.correction is None else solution.correction)
    coef, moments = objective.basis.coefficients(params), objective.moments
    coef[:, 0] -= coef[:, moments.dense] @ moments.centre
    return coef


def violation(minimum, X, y, offset=0.0):
    """The worst breach of the optimality conditions, per standard deviation, from scratch."""
    objective = minimum.objective
    family, penalty = objective.family, objective.penalty
    coef = coefficients(objective, minimum.solution)
    scores = coef[:, :1] + (X @ coef[:, 1:].T).T + offset
    target = family.expand(y if family.classifies else y[:, None])
    slopes = family.loss_and_slopes(scores, target)[1] / len(y)
    gradient = np.c_[slopes.sum(axis=1), (X.T @ slopes.T).T] + penalty.ridge * coef
    for block in penalty.blocks:
        gradient[:, block.slots] += coef[:, block.slots] @ block.matrix
    at_zero = np.maximum(abs(gradient) - penalty.lasso, 0)
    breach = np.where(coef == 0, at_zero, abs(gradient + penalty.lasso * np.sign(coef)))
    return (breach / objective.basis.scale).max()
