"""Which columns of a table play which part, and how the data is to be opened."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from slopewise.data.orders import Order, to_orders
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.families import FAMILIES, Family
from slopewise.families.linked import with_link
from slopewise.families.target import Label
from slopewise.options import DEFAULT, check_fields
from slopewise.options.conflicts import HAS_POWER, HAS_QUANTILE, HAS_TRIALS, MULTIPLIES, refuse
from slopewise.support.checks import check_choice
from slopewise.support.system.memory import Budget

Names = str | Iterable[Any] | None
OF_FAMILIES = ("power", "quantile")  # the options that are a family's own fields
# If no model is named.
_IMPLIED = {"power": "tweedie", "trials": "logistic", "exposure": "poisson", "quantile": "quantile"}


def to_names(names: Any) -> tuple[str, ...]:
    """One name, or several."""
    return tuple(map(str, to_items(names)))


def to_items(items: Any) -> tuple[Any, ...]:
    if items is None:
        return ()
    return tuple(items) if isinstance(items, Iterable) and not isinstance(items, str) else (items,)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    target: Names = DEFAULT
    formula: str | None = DEFAULT
    model: str | Family | None = DEFAULT
    where: str | None = DEFAULT
    link: str | None = DEFAULT
    features: Names = DEFAULT
    ignore: Names = DEFAULT
    categorical: Names = DEFAULT
    text: Names = DEFAULT
    reference: Mapping[str, Any] | None = DEFAULT
    terms: Any = DEFAULT  # text, or ``Term`` objects
    degree: int = DEFAULT
    missing: str = DEFAULT
    weights: str | None = DEFAULT
    offset: Names = DEFAULT
    cluster: Names = DEFAULT
    absorb: Names = DEFAULT  # categories
    random: Names = DEFAULT
    groups: str | None = DEFAULT
    time: str | None = DEFAULT
    exposure: str | None = DEFAULT
    trials: str | None = DEFAULT
    power: float | None = DEFAULT
    quantile: float | None = DEFAULT
    order: Any = DEFAULT  # text, or a dict of columns and their levels

    def __post_init__(self) -> None:
        if not isinstance(self.model, Family):
            check_choice("model", self.model, (None, *FAMILIES))
        check_fields(self)
        to_orders(self.order)
        _ = self.family  # which checks that the options suit it
        if not isinstance(self.reference, Mapping | None):
            raise InputError('reference must be a dict of columns and levels: {"sex": "male"}.')

    @cached_property
    def family(self) -> Family | None:
        """None leaves the choice to the target."""
        implied = (name for option, name in _IMPLIED.items() if getattr(self, option) is not None)
        model = self.model or next(implied, None)
        if model is None:
            return None
        family = FAMILIES[model]() if isinstance(model, str) else model
        linked = with_link(family, self.link)
        facts = {
            HAS_POWER: hasattr(family, "power"),
            HAS_QUANTILE: hasattr(family, "quantile"),
            HAS_TRIALS: family.grouped_model is not None,
            MULTIPLIES: linked.link.takes_exposure,
        }
        refuse(facts | {name: getattr(self, name) is not None for name in _IMPLIED}, linked.name)
        if self.trials is not None:
            family = FAMILIES[str(family.grouped_model)]()
        given = {name: value for name in OF_FAMILIES if (value := getattr(self, name)) is not None}
        return with_link(family.with_parameters(**given) if given else family, self.link)


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that decides how training data is opened."""

    table: TableOptions
    reading: ReadOptions = field(default_factory=ReadOptions)
    positive: Label | None = None
    classes: Order | None = None  # of an estimator's ``y``, from the lowest
    all_classes: tuple[Label, ...] | None = None  # sorted, where ``y`` may hold only some
    target_name: str = ""  # of a ``y`` that is one column of several
    budget: Budget | None = None  # of the machine, unless given
    scheduler: str | None = None
    wants_statistics: bool = False  # which words cannot have, so that prose is left out
    compiled_from: int | None = None  # the size from which kernels pay, if not the usual one
