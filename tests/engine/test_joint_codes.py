"""Sums over categories that are taken together, against the matrix of their indicators."""

import numpy as np
import pytest

from slopewise.engine.blocks import ScatteredRows


@pytest.mark.parametrize("rows", [1, 40, 6000])
@pytest.mark.parametrize("levels", [[5], [1, 1, 2, 3], [2] * 15, [40, 2, 7, 1, 3]])
def test_sums_are_those_of_the_indicators(rows, levels):
    generator, firsts = np.random.default_rng(0), np.cumsum([1, *levels])
    codes = (generator.integers(levels, size=(rows, len(levels))) + firsts[:-1]).astype(np.int32)
    scattered = ScatteredRows.from_codes(codes, firsts[-1] + 1)
    matrix = np.eye(scattered.width)[codes].sum(axis=1)
    coef, lines = generator.standard_normal((3, scattered.width)), generator.random((3, rows))
    np.testing.assert_allclose(scattered.scores_for_sums(coef), coef @ matrix.T, atol=1e-12)
    np.testing.assert_allclose(scattered.transpose_times(lines), lines @ matrix, rtol=1e-12)
    np.testing.assert_allclose(scattered.gram(lines[0]), matrix.T * lines[0] @ matrix, rtol=1e-12)
