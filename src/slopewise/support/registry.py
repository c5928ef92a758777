"""Classes by name, for what users may add to."""

from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from slopewise.errors import InputError
from slopewise.support.notes import quote

Member = TypeVar("Member")


class Registry(Mapping[str, type[Member]], Generic[Member]):
    """A model file holds only the name, so loading one can build nothing but what is here."""

    def __init__(self) -> None:
        self._members: dict[str, type[Member]] = {}

    def add(self, name: str, member: type[Member]) -> None:
        known = self._members.get(name, member)
        # A notebook's cell may be run again, but one class must not take another's name.
        if (known.__module__, known.__qualname__) != (member.__module__, member.__qualname__):
            raise InputError(f"The name {quote(name)} belongs to {known.__qualname__}.")
        self._members[name] = member

    def __getitem__(self, name: str) -> type[Member]:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)
