"""Sums over rows that are held as places along axes. ``GridRows`` explains the arguments.

Each kernel takes one term at a time through many rows, so that its table stays in the cache.
"""

import numpy as np

from slopewise.engine.kernels.compiler import inlined, kernel, unsigned
from slopewise.engine.kernels.lanes import WIDTH, least, load, multiply, multiply_add, repeat, store
from slopewise.support.arrays import Array

Grid = tuple[Array, Array, Array]  # places, fractions and terms
_TILE, _WIDE_TILE = 1024, 64  # rows


@kernel
def locate(knots: Array, values: Array, places: Array, fractions: Array) -> None:
    """The knot on each value's left, and how far it is on the way to the next.

    The rows of a tile take each step of the bisection together, so that none waits for its last.
    """
    low, high, gaps = knots[0], knots[-1], len(knots) - 1
    for start in range(0, len(values), _TILE):
        rows = range(unsigned(start), unsigned(least(start + _TILE, len(values))))
        for i in rows:
            places[i] = 0
        left = gaps
        while left > 1:
            half = left // 2
            ahead = knots[half:]
            for i in rows:
                places[i] += half * (ahead[unsigned(places[i])] <= values[i])
            left -= half
        for i in rows:
            at = unsigned(places[i])
            value = low if values[i] < low else high if values[i] > high else values[i]
            fractions[i] = (value - knots[at]) / (knots[at + unsigned(1)] - knots[at])


@inlined
def _term(grid: Grid, number: int) -> tuple[Array, Array, Array, Array, int, int, int, int]:
    """Both axes' places and fractions, the first slot, both steps, and how many are ordered."""
    places, fractions, terms = grid
    a, b, last = terms[number, 2], terms[number, 4], len(fractions) - 1
    first, down, across = terms[number, 0], terms[number, 3], terms[number, 5]
    f, g = fractions[least(a, last)], fractions[least(b, last)]
    return places[a], places[b], f, g, first, unsigned(down), unsigned(across), terms[number, 6]


@inlined
def _cell(first: int, down: int, across: int, p: int, q: int) -> int:
    cell: int = unsigned(first) + unsigned(p) * down + unsigned(q) * across
    return cell


@kernel
def add_scores(grid: Grid, coef: Array, scores: Array) -> None:
    for start in range(0, len(scores), _TILE):
        for number in range(len(grid[2])):
            p, q, f, g, first, down, across, ordered = _term(grid, number)
            for i in range(unsigned(start), unsigned(least(start + _TILE, len(scores)))):
                if p[i] | q[i] >= 0:
                    at = _cell(first, down, across, p[i], q[i])
                    height = coef[at]
                    if ordered:
                        under = coef[at + down]
                        if ordered == 2:
                            height += g[i] * (coef[at + across] - height)
                            under += g[i] * (coef[at + down + across] - under)
                        height += f[i] * (under - height)
                    scores[i] += height


@kernel
def add_sums(grid: Grid, weights: Array, is_squared: bool, sums: Array) -> None:
    """Histograms of the weights, times each slot's value or its square."""
    for start in range(0, len(weights), _TILE):
        for number in range(len(grid[2])):
            p, q, f, g, first, down, across, ordered = _term(grid, number)
            for i in range(unsigned(start), unsigned(least(start + _TILE, len(weights)))):
                if p[i] | q[i] >= 0:
                    at, upper = _cell(first, down, across, p[i], q[i]), weights[i]
                    if ordered:
                        back, on = 1 - f[i], f[i]
                        if is_squared:
                            back, on = back * back, on * on
                        upper, under = upper * back, upper * on
                        if ordered == 2:
                            back, on = 1 - g[i], g[i]
                            if is_squared:
                                back, on = back * back, on * on
                            sums[at + across] += upper * on
                            sums[at + down + across] += under * on
                            upper, under = upper * back, under * back
                        sums[at + down] += under
                    sums[at] += upper


@kernel
def list_entries(grid: Grid, slots: Array, values: Array) -> None:
    """Both are rows by entries. A row that is nowhere has values of zero."""
    for start in range(0, len(slots), _WIDE_TILE):
        entry = 0
        for number in range(len(grid[2])):
            p, q, f, g, first, down, across, ordered = _term(grid, number)
            for corner in range(1 << ordered):
                is_under, is_right = corner >> (ordered == 2), (ordered == 2) & corner
                shift = int(is_under * np.int64(down) + is_right * np.int64(across))
                for i in range(start, least(start + _WIDE_TILE, len(slots))):
                    value = 1.0 if not ordered else f[i] if is_under else 1 - f[i]
                    value *= 1.0 if ordered < 2 else g[i] if is_right else 1 - g[i]
                    is_there = p[i] | q[i] >= 0
                    cell = _cell(first + shift, down, across, p[i] * is_there, q[i] * is_there)
                    slots[i, entry], values[i, entry] = cell, value * is_there
                entry += 1


@kernel
def shape_values(grid: Grid, shapes: Array, widths: Array, factors: Array, values: Array) -> None:
    """``shapes`` has each term's matrix of slots by shapes in turn, and ``values`` a line a row.

    Both have a vector's room to spare: what a term writes past its end, the next overwrites.
    """
    line = values.shape[1]
    for start in range(0, len(values), _WIDE_TILE):
        base = column = 0
        for number in range(len(widths)):
            p, q, f, g, _, down, across, ordered = _term(grid, number)
            width = widths[number]
            under, right = np.int64(down) * width, np.int64(across) * width
            for i in range(unsigned(start), unsigned(least(start + _WIDE_TILE, len(values)))):
                is_there = p[i] | q[i] >= 0
                at, to = (
                    base + (p[i] * under + q[i] * right) * is_there,
                    np.int64(i) * line + column,
                )
                a = factors[i] * is_there
                b = a * f[i] if ordered else 0.0
                a -= b
                c, d = (a * g[i], b * g[i]) if ordered == 2 else (0.0, 0.0)
                for k in range(0, width, WIDTH):
                    sums = multiply(repeat(a - c), load(shapes, at + k))
                    if ordered:
                        sums = multiply_add(repeat(b - d), load(shapes, at + k + under), sums)
                    if ordered == 2:
                        sums = multiply_add(repeat(c), load(shapes, at + k + right), sums)
                        sums = multiply_add(repeat(d), load(shapes, at + k + under + right), sums)
                    store(values, to + k, sums)
            base, column = base + grid[2][number, 1] * width, column + width


@inlined
def _add_row(
    table: Array, at: int, steps: tuple[int, int, int], own: float, others: tuple[float, ...]
) -> None:
    down, across, ordered = steps
    table[at] += own * others[0]
    if ordered:
        table[at + down] += own * others[1]
    if ordered == 2:
        table[at + across] += own * others[2]
        table[at + down + across] += own * others[3]


@kernel
def add_histogram(grid: Grid, first: int, second: int, weights: Array, table: Array) -> None:
    """Two terms' block of ``X'WX``, as a flat table of the first's slots by the other's."""
    p, q, f, g, _, down, across, ordered = _term(grid, first)
    r, s, h, k, _, step, other_step, other_ordered = _term(grid, second)
    line, steps = unsigned(grid[2][second, 1]), (step, other_step, other_ordered)
    down, across = down * line, across * line
    for i in range(unsigned(len(weights))):
        if p[i] | q[i] | r[i] | s[i] >= 0:
            at = _cell(_cell(0, step, other_step, r[i], s[i]), down, across, p[i], q[i])
            b = weights[i] * h[i] if other_ordered else 0.0
            a = weights[i] - b
            c, d = (a * k[i], b * k[i]) if other_ordered == 2 else (0.0, 0.0)
            others, upper = (a - c, b - d, c, d), 1.0
            if ordered:
                upper, under = 1 - f[i], f[i]
                if ordered == 2:
                    _add_row(table, at + across, steps, upper * g[i], others)
                    _add_row(table, at + down + across, steps, under * g[i], others)
                    upper, under = upper - upper * g[i], under - under * g[i]
                _add_row(table, at + down, steps, under, others)
            _add_row(table, at, steps, upper, others)
