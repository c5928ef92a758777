import numpy as np
import pytest
from numpy.testing import assert_array_equal

from slopewise.data.arguments import distinct_labels


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0, 1], bool),
        ([1], bool),
        ([-1, 1], float),
        ([3, 4], np.float32),
        ([0, 0.5, 1], float),
        ([-1e30], float),
        ([-100, 7, 100], np.int8),
        ([2**63, 2**63 + 1], np.uint64),
        ([5, 10**12], np.int64),
    ],
)
def test_counting_numbers_labels_as_sorting_does(values, dtype):
    labels = np.random.default_rng(0).choice(np.array(values, dtype), 300)
    found, codes = distinct_labels(labels)
    assert_array_equal(found, np.unique(labels), strict=True)
    assert_array_equal(found[codes], labels)
