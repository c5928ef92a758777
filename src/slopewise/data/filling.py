"""Read every part into a store, again if the plan turns out wrong."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import islice
from typing import TYPE_CHECKING, Any

from slopewise.data.options import Request
from slopewise.data.routes import Route
from slopewise.data.summaries import Given, PartSummary, Reader
from slopewise.engine.sources.source import add
from slopewise.engine.sources.stores import Store
from slopewise.errors import AmbiguityError

if TYPE_CHECKING:
    from slopewise.data.table_reader import TableReader, Verdicts

_PLANNING_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Filled:
    reader: Reader
    store: Store  # of pairs: a part's number, and its chunk
    summaries: list[PartSummary]

    @cached_property
    def total(self) -> PartSummary:
        return reduce(add, self.summaries)


def fill(route: Route, reader: Reader) -> Filled:
    makers = (
        route.store.bind(partial(_read, reader, number), part)
        for number, part in enumerate(route.parts())
    )
    return Filled(reader, *route.store.filled(makers))


def _read(reader: Reader, number: int, part: Callable[[], Given]) -> tuple[Any, PartSummary]:
    chunk, summary = reader.read(number, part())
    return (number, chunk), summary


def fill_with_tables(route: Route, request: Request) -> Filled:
    from slopewise.data.table_reader import Misfit, Verdicts

    chosen = _first_parts(route)
    verdicts, is_checked = Verdicts(), False
    reader = _settled(route, request, chosen, verdicts)
    while True:
        try:
            filled = fill(route, reader)
        except Misfit as misfit:
            chosen[misfit.args[0]] = next(islice(route.parts(), misfit.args[0], None))
            reader = _settled(route, request, chosen, verdicts)
            continue
        if is_checked or len(filled.summaries) == len(chosen):
            return filled
        verdicts, is_checked = reader.verdicts(filled.total), True
        earlier, reader = reader, _settled(route, request, chosen, verdicts)
        if reader.decisions() == earlier.decisions():
            return Filled(reader, filled.store, filled.summaries)


def _first_parts(route: Route) -> dict[int, Any]:
    chosen, cells = {}, 0
    for number, part in enumerate(route.parts()):
        chosen[number] = part
        cells += route.store.call(_cells, part)
        if cells >= _PLANNING_CELLS:
            break
    return chosen


def _cells(part: Callable[[], Given]) -> int:
    table = part().X
    return max(table.rows * len(table.columns), sum(x.nbytes for x in table.columns.values()) // 32)


def _settled(
    route: Route, request: Request, chosen: dict[int, Any], verdicts: "Verdicts"
) -> "TableReader":
    """Dates or decimals that the chosen parts leave open may be settled by any other."""
    from slopewise.data.table_reader import plan_reader

    def plan_on(parts: dict[int, Any]) -> "TableReader":
        planner = partial(plan_reader, request, tuple(parts), verdicts)
        return route.store.call(planner, *parts.values())

    try:
        return plan_on(chosen)
    except AmbiguityError:
        for number, part in enumerate(route.parts()):
            with contextlib.suppress(AmbiguityError):
                if number not in chosen:
                    reader = plan_on(chosen | {number: part})
                    chosen[number] = part
                    return reader
        raise
