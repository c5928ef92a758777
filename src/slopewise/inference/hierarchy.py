"""Which terms contain which, as ``x:z`` and ``x^2`` contain ``x``."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from slopewise.support.arrays import Array
from slopewise.terms.designs.design import Design


class Hierarchy:
    """Of a design's groups, by name. A matrix has none."""

    def __init__(self, design: Design) -> None:
        self._coefs: dict[str, list[int]] = defaultdict(list)
        self._constituents: dict[str, frozenset[str]] = defaultdict(frozenset)
        self._columns: dict[str, frozenset[str]] = defaultdict(frozenset)
        self._curves: set[str] = set()  # whose coefficients mean nothing one by one
        for term, coefs, _ in design.placed:
            self._coefs[term.group] += range(coefs.start, coefs.stop)
            self._constituents[term.group] |= term.constituents
            self._columns[term.group] |= set(term.columns)
            if term.is_dense and term.size > 1:
                self._curves.add(term.group)
        self._users: dict[str, list[str]] = defaultdict(list)
        for group, columns in self._columns.items():
            for column in columns:
                self._users[column].append(group)

    def _sharing(self, group: str) -> list[str]:
        """The groups that read one of its columns, itself too."""
        return sorted({other for column in self._columns[group] for other in self._users[column]})

    def _coefs_of(self, groups: list[str]) -> Array:
        return np.array([at for group in groups for at in self._coefs[group]], dtype=int)

    @cached_property
    def has_interactions(self) -> bool:
        return any(len(own) > 1 for own in self._constituents.values())

    def is_curve(self, group: str) -> bool:
        return group in self._curves

    def above(self, group: str) -> Array:
        """The coefficients of the groups that contain this one."""
        own, users = self._constituents[group], self._users[min(self._columns[group])]
        return self._coefs_of([other for other in users if own < self._constituents[other]])

    def beside(self, coefs: Array) -> Array:
        """The coefficients of all groups that read a column which one of these does."""
        owners = (group for group, own in self._coefs.items() if np.isin(own, coefs).any())
        return self._coefs_of(sorted({other for one in owners for other in self._sharing(one)}))

    def unexplained(self, root: Array, coefs: Array) -> Array:
        """The share of each coefficient's variance that would be left without the other terms of
        its own columns. ``root`` is any by coefficients. Powers, products and curves have none.
        """
        shares = np.ones(len(coefs))
        for group, own in self._coefs.items():
            places = np.flatnonzero(np.isin(coefs, own))
            if len(self._constituents[group]) > 1 or group in self._curves:
                shares[places] = 0
            elif len(places) and len(kin := self._sharing(group)) > 1:
                others = root[:, self._coefs_of([other for other in kin if other != group])]
                lines = root[:, coefs[places]]
                others = others / (np.linalg.norm(others, axis=0) + 1e-300)
                rest = lines - others @ np.linalg.lstsq(others, lines)[0]
                shares[places] = np.sum(rest**2, axis=0) / np.sum(lines**2, axis=0)
        return shares
