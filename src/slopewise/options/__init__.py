"""The one table of options. It imports no NumPy, so that ``slopewise --help`` is quick."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from slopewise.options.option import Option
from slopewise.options.table import IN_PYTHON, OF_ESTIMATORS, SECTIONS

__all__ = ["DEFAULT", "OF_FIT", "OPTIONS", "SECTIONS", "Option", "check_fields", "taken_by"]

OPTIONS = {
    one.name: one for section in (*SECTIONS.values(), IN_PYTHON, OF_ESTIMATORS) for one in section
}
# The keywords of ``slopewise.fit``, with their defaults.
OF_FIT = {name: one.default for name, one in OPTIONS.items() if one not in OF_ESTIMATORS}


class _Default:
    """In the body of a dataclass, it stands for the table's default of that field."""

    def __set_name__(self, owner: type, name: str) -> None:
        setattr(owner, name, OPTIONS[name].default)


DEFAULT: Any = _Default()


def check_fields(holder: Any) -> None:
    """Check each field of a dataclass that is an option."""
    for field in fields(holder):
        if option := OPTIONS.get(field.name):
            option.check(getattr(holder, field.name))


def taken_by(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the given options that are fields of this dataclass."""
    return {field.name: given[field.name] for field in fields(kind) if field.name in given}
