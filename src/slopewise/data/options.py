"""Which columns of a table play which part."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from slopewise.support.checks import check_choice, check_whole

Names = str | Iterable[Any] | None


def to_names(names: Any) -> tuple[str, ...]:
    """One name, or several."""
    if names is None:
        return ()
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names)) if several else (str(names),)


@dataclass(frozen=True)
class TableOptions:
    target: Names = None
    model: str | None = None
    features: Names = None
    ignore: Names = None
    categorical: Names = None
    reference: Mapping[str, Any] = field(default_factory=dict)
    terms: Names = None
    degree: int = 1
    missing: str = "impute"
    weights: str | None = None
    offset: Names = None
    cluster: str | None = None
    groups: str | None = None

    def __post_init__(self) -> None:
        check_choice("model", self.model, (None, "linear", "logistic", "softmax"))
        check_choice("missing", self.missing, ("impute", "drop", "error"))
        check_whole("degree", self.degree, least=1)
