"""One row of the table of options."""

from typing import Any, NamedTuple

from slopewise.options.values import Switch, Text, flag_of


class Option(NamedTuple):
    name: str
    values: Text
    help: str
    default: Any = None
    as_parameter: str = ""  # the help of an estimator, where it differs
    short: str = ""  # a second flag
    is_required: bool = False

    @property
    def flags(self) -> list[str]:
        return [*filter(None, [self.short]), flag_of(self.name)]

    @property
    def is_switch(self) -> bool:
        return isinstance(self.values, Switch)

    @property
    def shown_default(self) -> str:
        """Empty where leaving the option out simply does without it."""
        if isinstance(self.default, bool) or self.default is None:
            return "on" if self.default else ""
        return f"{self.default:g}" if isinstance(self.default, float) else str(self.default)

    def check(self, value: Any) -> None:
        if value is not self.default:
            self.values.check(self.name, value)
