"""How rows in memory are cut for the threads."""

import pytest

from slopewise.engine.sources import Shape


@pytest.mark.parametrize(
    ("rows", "slots", "entries_in_row", "blocks"),
    [
        (5_000, 101, 101, 2),
        (25_000, 101, 101, 4),
        (90_000, 101, 101, 8),
        (170_000, 101, 101, 16),
        (1_100_000, 101, 101, 32),  # not 18, which 16 cores would take in two turns
        (200_000, 100_000, 100, 16),
        (200_000, 500_000, 100, 4),  # each returns a gradient
        (500_000, 4_000, 40, 10),  # or a Gram matrix
    ],
)
def test_the_shape_alone_gives_work_to_sixteen_cores(rows, slots, entries_in_row, blocks):
    assert Shape(rows, slots, rows * entries_in_row).count_blocks() == blocks
