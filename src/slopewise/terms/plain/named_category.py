"""A category under the name that a formula gives it, such as ``C(year)``."""

from dataclasses import dataclass

from slopewise.terms.plain.category import Category


@dataclass(frozen=True, kw_only=True)
class NamedCategory(Category):
    kind = "named category"

    label: str

    @property
    def group(self) -> str:
        return self.label

    def slot_name(self, slot: int) -> str:
        return self.label + super().slot_name(slot).removeprefix(self.name)
