"""Sums by level, for ``codes`` of rows by categories; and the table of levels that share rows.

Its line ``i`` owns ``starts[i]:starts[i + 1]`` of ``partners`` and ``weights``.
"""

from slopewise.engine.kernels.compiler import inlined, kernel, unsigned
from slopewise.engine.kernels.lanes import WIDTH, load, multiply, multiply_add, repeat, store
from slopewise.support.arrays import Array


@kernel
def add_by_level(codes: Array, values: Array, sums: Array) -> None:
    for category in range(codes.shape[1]):
        for row in range(len(codes)):
            sums[unsigned(codes[row, category])] += values[row]


@kernel
def add_looked_up(codes: Array, table: Array, values: Array) -> None:
    for category in range(codes.shape[1]):
        for row in range(len(codes)):
            values[row] += table[unsigned(codes[row, category])]


@kernel
def count_pairs(lines: Array, counts: Array) -> None:
    for line in lines:
        counts[unsigned(line)] += 1


@kernel
def place_pairs(
    lines: Array, others: Array, given: Array, free: Array, partners: Array, weights: Array
) -> None:
    """``free`` is the next empty place of each line."""
    for pair in range(len(lines)):
        at = unsigned(free[unsigned(lines[pair])])
        free[unsigned(lines[pair])] += 1
        partners[at], weights[at] = others[pair], given[pair]


@kernel
def merge_repeats(starts: Array, partners: Array, weights: Array, seen: Array) -> None:
    """In place. ``seen`` is scratch space: -1 for each partner."""
    first = filled = 0
    for line in range(len(starts) - 1):
        for at in range(unsigned(first), unsigned(starts[line + 1])):
            partner = unsigned(partners[at])
            if seen[partner] >= starts[line]:
                weights[unsigned(seen[partner])] += weights[at]
            else:
                partners[unsigned(filled)], weights[unsigned(filled)] = partners[at], weights[at]
                seen[partner] = filled
                filled += 1
        first, starts[line + 1] = starts[line + 1], filled


@kernel
def add_round_trips(
    starts: Array, partners: Array, weights: Array, factors: Array, given: Array, sums: Array
) -> None:
    """``T' diag(factors) T given``, in one read of the table. Columns come two lanes at a time."""
    width = given.shape[1]
    for line in range(len(factors)):
        entries = range(unsigned(starts[line]), unsigned(starts[line + 1]))
        for column in range(0, width, 2 * WIDTH):
            left = right = repeat(0.0)
            for at in entries:
                place, weight = partners[at] * width + column, repeat(weights[at])
                left = multiply_add(weight, load(given, place), left)
                right = multiply_add(weight, load(given, place + WIDTH), right)
            factor = repeat(factors[line])
            left, right = multiply(left, factor), multiply(right, factor)
            for at in entries:
                place, weight = partners[at] * width + column, repeat(weights[at])
                store(sums, place, multiply_add(weight, left, load(sums, place)))
                store(sums, place + WIDTH, multiply_add(weight, right, load(sums, place + WIDTH)))


@inlined
def _root(parents: Array, node: int) -> int:
    while parents[unsigned(node)] != node:
        parents[unsigned(node)] = parents[unsigned(parents[unsigned(node)])]
        node = parents[unsigned(node)]
    return node


@kernel
def count_joins(starts: Array, partners: Array, parents: Array) -> int:
    """How often a line connects partners that were apart. Each starts as its own parent."""
    joins = 0
    for line in range(len(starts) - 1):
        for at in range(unsigned(starts[line] + 1), unsigned(starts[line + 1])):
            one, other = _root(parents, partners[at - unsigned(1)]), _root(parents, partners[at])
            if one != other:
                parents[unsigned(max(one, other))] = min(one, other)
                joins += 1
    return joins


@kernel
def subtract_products(left: tuple[Array, ...], right: tuple[Array, ...], matrix: Array) -> None:
    """``left' right``, of two sparse matrices, each as its starts, partners and values."""
    (starts, partners, values), (other_starts, other_partners, other_values) = left, right
    for line in range(len(starts) - 1):
        first, stop = unsigned(other_starts[line]), unsigned(other_starts[line + 1])
        for at in range(unsigned(starts[line]), unsigned(starts[line + 1])):
            row, value = matrix[unsigned(partners[at])], values[at]
            for other in range(first, stop):
                row[unsigned(other_partners[other])] -= value * other_values[other]


@kernel
def fill_products_at(
    left: tuple[Array, ...], matrix: Array, rows: Array, columns: Array, found: Array
) -> None:
    """Those entries of such a matrix times a symmetric one."""
    starts, partners, values = left
    for wanted in range(len(found)):
        line, row, total = rows[wanted], matrix[unsigned(columns[wanted])], 0.0
        for at in range(unsigned(starts[line]), unsigned(starts[line + 1])):
            total += values[at] * row[unsigned(partners[at])]
        found[wanted] = total
