"""Items that are too many for one memory: on disk, or on a cluster."""

import pickle
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from slopewise.engine.blocks import Block, concatenate
from slopewise.engine.sources.memory import MemorySource, gathered
from slopewise.engine.sources.source import Shape, Source, Tally, add
from slopewise.errors import InputError
from slopewise.support.system.threads import ordered_map

Result = TypeVar("Result")
Change = Callable[[Any], Any]
_MIXED_BLOCKS = 6


def apply_all(changes: Sequence[Change], item: Any) -> Any:
    return reduce(lambda value, change: change(value), changes, item)


@dataclass(frozen=True, eq=False)
class Store(ABC):
    """``changes`` are applied to an item each time it is used."""

    handles: Sequence[Any] = ()
    changes: tuple[Change, ...] = ()
    spare_bytes: float = float("inf")
    is_remote = False

    @abstractmethod
    def filled(self, makers: Iterable[Callable[[], tuple[Any, Any]]]) -> tuple[Self, list[Any]]:
        """Run each maker, keep the item that it returns, and hand back the summary beside it."""

    @abstractmethod
    def each(self, function: Callable[[Any], Result]) -> Iterator[Result]: ...

    def total(self, function: Callable[[Any], Result]) -> Result:
        merged: Result = reduce(add, self.each(function))
        return merged

    def map(self, change: Change, *, keep: bool = False) -> Self:
        return replace(self, changes=(*self.changes, change))

    def saved(self, change: Change) -> Self:
        """For a change so costly that it is worth room on disk too."""
        return self.map(change, keep=True)

    def joined(self, change: Change, join: Callable[[list[Any]], Any], most: int) -> Self:
        """For a change that leaves little of each item, so that ``most`` may become one."""
        return self.map(change, keep=True)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Run a function where the items are."""
        return function(*arguments)

    def bind(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A maker for ``filled``."""
        return partial(function, *arguments)

    def only(self, numbers: Iterable[int]) -> Self:
        return replace(self, handles=[self.handles[number] for number in numbers])

    def first(self, function: Callable[[Any], Result]) -> Result:
        return self.only([0]).total(function)


class _Owner:
    """Its end removes a folder."""


@dataclass(frozen=True, eq=False)
class DiskStore(Store):
    """The folder must be private, as a fresh temporary one is: its files are unpickled."""

    folder: Path = Path()
    at_once: int = 2  # items in memory
    owner: _Owner | None = None

    def filled(self, makers: Iterable[Callable[[], tuple[Any, Any]]]) -> tuple[Self, list[Any]]:
        def spill(numbered: tuple[int, Callable[[], tuple[Any, Any]]]) -> tuple[Path, Any]:
            (item, summary), path = numbered[1](), self.folder / f"{numbered[0]}.block"
            try:
                with path.open("wb") as stream:
                    pickle.dump(item, stream, protocol=5)
            except OSError as error:
                raise InputError(
                    f"Cannot keep temporary blocks in {self.folder.parent}: {error.strerror}. "
                    "Free some space, or set TMPDIR to a folder on a larger disk."
                ) from None
            return path, summary

        pairs = list(ordered_map(spill, enumerate(makers), self.at_once))
        return replace(self, handles=[path for path, _ in pairs]), [summary for _, summary in pairs]

    def saved(self, change: Change) -> Self:
        """The files last as long as any store that reads them."""
        folder, changes = Path(tempfile.mkdtemp(dir=self.folder)), (*self.changes, change)
        owner = _Owner()
        weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
        makers = (partial(_from_disk, (*changes, lambda x: (x, None)), at) for at in self.handles)
        return replace(self, folder=folder, changes=(), owner=owner).filled(makers)[0]

    def each(self, function: Callable[[Any], Result]) -> Iterator[Result]:
        return ordered_map(
            partial(_from_disk, (*self.changes, function)), self.handles, self.at_once
        )


def _from_disk(changes: Sequence[Change], path: Path) -> Any:
    with path.open("rb") as stream:
        return apply_all(changes, pickle.load(stream))


def _joined(is_compiled: bool, blocks: list[Block]) -> Block:
    return concatenate(blocks).compiled() if is_compiled else concatenate(blocks)


def narrowed(source: Source) -> Shape:
    """Its shape, after a change that may have left some slots out."""
    shape, slots = source.shape, source.first(lambda block: block.slots)
    if slots >= shape.slots:
        return shape
    return replace(shape, slots=slots, entries=shape.entries * slots // shape.slots)


@dataclass(frozen=True, eq=False)
class StoredSource(Source):
    store: Store  # of blocks
    shape: Shape
    tally: Tally = field(default_factory=Tally)

    def __post_init__(self) -> None:
        vars(self).update(is_remote=self.store.is_remote, spare_bytes=self.store.spare_bytes)

    def each(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        return self.store.each(function)

    def total(self, function: Callable[[Block], Result]) -> Result:
        return self.store.total(function)

    def first(self, function: Callable[[Block], Result]) -> Result:
        return self.store.first(function)

    def map(self, change: Callable[[Block], Block], *, keep: bool = False) -> "StoredSource":
        changed = StoredSource(self.store.map(change, keep=keep), self.shape, self.tally)
        return replace(changed, shape=narrowed(changed)) if keep else changed

    def sample(self, pick: Callable[[Block], Block], rows: int) -> Source:
        if self.is_remote:  # the rows stay on the workers
            join = partial(_joined, self.shape.is_compiled)
            return StoredSource(
                self.store.joined(pick, join, self.shape.rows // rows + 1), self.shape
            )
        return gathered(self, pick)

    def on_the_spot(self, work: Callable[[Source], Result]) -> Result:
        if not self.is_remote or len(self.store.handles) > 1:
            return work(self)
        is_compiled = self.shape.is_compiled
        return self.store.total(lambda block: work(MemorySource.of(block, compiled=is_compiled)))

    def _mixtures(self, shuffler: np.random.Generator) -> Iterator[list[Block]]:
        """A few blocks at a time, one from each stretch of the data."""
        stretches = [
            shuffler.permutation(part)
            for part in np.array_split(range(len(self.store.handles)), _MIXED_BLOCKS)
        ]
        for turn in range(len(stretches[0])):
            numbers = [int(stretch[turn]) for stretch in stretches if turn < len(stretch)]
            yield list(self.store.only(numbers).each(lambda block: block))
