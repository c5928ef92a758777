"""Dense columns that stay on their device. Only sums, and a few numbers a row, come back."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Self, TypeVar, cast

import numpy as np

from slopewise.engine.blocks.dense import ColumnSums, DenseRows, RowSums
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.devices import Device, to_host

_TILE_CELLS = {True: 1 << 18, False: 1 << 24}  # for a CPU's cache, and to keep a GPU busy

Method = TypeVar("Method", bound=Callable[..., Any])


def _on_device(method: Method) -> Method:
    @wraps(method)
    def inside(rows: "DeviceRows", *arguments: Any, **options: Any) -> Any:
        with rows.device.active():
            return method(rows, *arguments, **options)

    return cast("Method", inside)


class DeviceRows(DenseRows):
    BLOCK_FACTOR = 8

    @cached_property
    def device(self) -> Device:
        return Device.of(self.values)

    @cached_property
    def _kept(self) -> dict[object, tuple[Array, Any]]:
        return {}

    def _put_once(
        self, role: object, values: Array, change: Callable[[Array], Array] = np.asarray
    ) -> Any:
        """For what every pass needs again. Only the latest of each role stays on the device."""
        if (kept := self._kept.get(role)) is None or kept[0] is not values:
            kept = self._kept[role] = values, self.device.put(change(values))
        return kept[1]

    @_on_device
    def _select(self, rows: Array | slice) -> Any:
        if isinstance(rows, slice):
            return self.values[slice(*rows.indices(self.values.shape[0])), :]
        return self.device.xp.take(self.values, self.device.put(rows), axis=0)

    def take(self, rows: Array | slice) -> Array:
        return to_host(self._select(rows))

    def part(self, rows: Array | slice) -> Self:
        return replace(self, values=self._select(rows))

    @_on_device
    def columns(self, chosen: Array) -> Self:
        values = self.device.xp.take(self.values, self.device.put(chosen), axis=1)
        return replace(
            self, values=values, centre=None if self.centre is None else self.centre[chosen]
        )

    def _centred(self, centre: Array | None) -> Iterator[tuple[slice, Any]]:
        """Runs of rows in float64, without the column of ones."""
        xp, rows = self.device.xp, self.values.shape[0]
        size = max(64, _TILE_CELLS["cpu" in str(self.device.place).lower()] // self.width)
        shift = None if centre is None else self.device.put(centre)
        for start in range(0, max(rows, 1), size):
            run = slice(start, min(start + size, rows))
            tile = xp.astype(self._select(run), xp.float64, copy=False)
            yield run, tile if shift is None else tile - shift

    @_on_device
    def device_scores(self, coef: Array) -> Any:
        slopes, levels = self.device.put(coef[:, 1:]), self.device.put(coef[:, :1])
        return self.device.xp.concat(
            [slopes @ tile.T + levels for _, tile in self._centred(self.centre)], axis=1
        )

    def scores(self, coef: Array) -> Array:
        return to_host(self.device_scores(coef))

    @_on_device
    def _sums(self, lines: Array, squared: bool) -> Array:
        there = self.device.put(lines)
        total = sum(
            there[:, run] @ (tile * tile if squared else tile)
            for run, tile in self._centred(self.centre)
        )
        return np.column_stack([lines.sum(axis=1), to_host(total)])

    def transpose_times(self, slopes: Array) -> Array:
        return self._sums(slopes, squared=False)

    def squares_times(self, weights: Array) -> Array:
        return self._sums(weights, squared=True)

    @_on_device
    def gram(self, weights: Array, extra: Array | None = None) -> Array:
        xp, roots = self.device.xp, self.device.put(np.sqrt(weights)[:, None])
        others, total = roots[:, :0] if extra is None else self.device.put(extra.T), 0
        for run, tile in self._centred(self.centre):
            root = roots[run, :]
            scaled = xp.concat([root, tile * root, others[run, :] * root], axis=1)
            total = total + scaled.T @ scaled
        return to_host(total)

    @_on_device
    def loss_sums(
        self, family: Family, coef: Array, base: Array | None, target: Array, weights: Array
    ) -> RowSums:
        """Each row's slopes come back only where other columns have a part in its score."""
        xp, put = self.device.xp, self.device.put
        slopes, start = put(coef[:, 1:]), put(coef[:, :1] if base is None else coef[:, :1] + base)
        wanted = self._put_once((type(family.response), family.outputs), target, family.expand)
        shares = self._put_once("weights", weights)
        total, gradient, scores, derivatives = 0, 0, [], []
        for run, tile in self._centred(self.centre):
            scores.append(slopes @ tile.T + (start if base is None else start[:, run]))
            safe = scores[-1] if weights[run].all() else xp.where(shares[run] > 0, scores[-1], 0.0)
            values, derivative = family.loss_and_slopes(safe, wanted[:, run], xp)
            derivatives.append(derivative * shares[run])
            total = total + xp.sum(values * shares[run])
            gradient = gradient + derivatives[-1] @ tile
        by_row, hits = xp.concat(derivatives, axis=1), 0.0
        if family.classifies:
            right = family.hits(xp.concat(scores, axis=1), self._put_once("codes", target), xp)
            hits = float(xp.sum(xp.where(right, shares, 0.0)))
        gradient = xp.concat([xp.sum(by_row, axis=1, keepdims=True), gradient], axis=1)
        return RowSums(
            float(total),
            hits,
            to_host(gradient),
            to_host(by_row[:, :0] if base is None else by_row),
        )

    @_on_device
    def column_sums(self, weights: Array) -> ColumnSums:
        xp, shift = self.device.xp, self._heaviest_row(weights)
        shares = self.device.put(weights[None])
        first = second = 0
        low = high = origin = self.device.put(shift)
        for run, tile in self._centred(None):
            shifted = tile - origin
            first = first + shares[:, run] @ shifted
            second = second + shares[:, run] @ (shifted * shifted)
            present = tile if weights[run].all() else xp.where(shares[:, run].T > 0, tile, origin)
            low = xp.minimum(low, xp.min(present, axis=0))
            high = xp.maximum(high, xp.max(present, axis=0))
        return ColumnSums(shift, to_host(first)[0], to_host(second)[0], to_host(low), to_host(high))
