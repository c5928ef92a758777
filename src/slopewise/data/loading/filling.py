"""Read every part into a store, again if the plan turns out wrong."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from slopewise.data.dataset import MemoryStore
from slopewise.data.loading.gathering import GatheringStore
from slopewise.data.loading.routes import Route
from slopewise.data.loading.summaries import Choice, Given, PartSummary, Reader
from slopewise.data.options import Request
from slopewise.engine.sources.source import add
from slopewise.engine.sources.stores import Store
from slopewise.errors import AmbiguityError, InputError

if TYPE_CHECKING:
    from slopewise.data.loading.table_reader import TableReader, Verdicts
    from slopewise.data.reading.values.shared_notation import FileEvidence
    from slopewise.data.reading.values.tallies import Tally

Made = TypeVar("Made")
_PLANNING_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Filled:
    reader: Reader
    store: Store  # of pairs: a part's number, and its chunk
    summaries: list[PartSummary]

    @cached_property
    def total(self) -> PartSummary:
        return reduce(add, self.summaries)

    def gathered(self) -> "Filled":
        """Parts that are in memory become one."""
        if not isinstance(self.store, GatheringStore):
            return self
        chunk = self.store.gathered([one.account.rows for one in self.summaries])
        return Filled(self.reader, MemoryStore([(0, chunk)]), [self.total])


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
    from slopewise.data.loading.table_reader import Misfit, Verdicts

    if request.table.where is not None:
        route = _filtered(route, request)
    chosen = _first_parts(route)
    verdicts, is_checked = Verdicts(), False
    reader = _settled(route, request, chosen, verdicts)
    while True:
        try:
            filled = fill(route, reader)
        except Misfit as misfit:
            number, *doubtful = misfit.args
            chosen[number] = next(islice(route.parts(), number, None))
            verdicts = replace(verdicts, tallies=verdicts.tallies | _tallies(route, doubtful))
            reader = _settled(route, request, chosen, verdicts)
            continue
        if is_checked or len(filled.summaries) == len(chosen):
            return filled
        verdicts = replace(reader.verdicts(filled.total), tallies=verdicts.tallies)
        is_checked = True
        earlier, reader = reader, _settled(route, request, chosen, verdicts)
        if reader.decisions() == earlier.decisions():
            return Filled(reader, filled.store, filled.summaries)


def _filtered(route: Route, request: Request) -> Route:
    """The same parts, with only the rows that ``where`` keeps."""
    from slopewise.data.loading.where import RowFilter

    store = route.store
    apply = _planned(
        route, request, lambda _: partial(RowFilter.of, request), _first_parts(route)
    ).apply
    if isinstance(store, MemoryStore):
        (given,) = map(apply, route.parts())
        return replace(route, parts=lambda: iter([lambda: given]))
    # On a cluster, a part may not exist yet.
    wrap = partial(store.bind, partial) if store.is_remote else partial
    return replace(route, parts=lambda: (wrap(apply, part) for part in route.parts()))


def _tallies(route: Route, names: list[str]) -> dict[str, "Tally | None"]:
    """One more pass, for columns on which the parts disagree."""
    from slopewise.data.reading.values.tallies import MOST_CELLS

    totals: dict[str, Tally] = {name: Counter() for name in names}
    for part in route.parts() if names else ():
        for name, counts in route.store.call(partial(_tally, list(totals)), part).items():
            totals[name].update(counts)
        totals = {name: one for name, one in totals.items() if len(one) <= MOST_CELLS}
        if not totals:
            break
    return {name: totals.get(name) for name in names}


def _tally(names: list[str], part: Callable[[], Given]) -> dict[str, "Tally"]:
    from slopewise.data.reading.values.tallies import tally

    return tally(part().X, names)


def _empty_columns(part: Callable[[], Given]) -> set[str]:
    from slopewise.data.reading.values.tallies import is_empty

    return {name for name, cells in part().X.columns.items() if is_empty(cells)}


def _first_parts(route: Route) -> dict[int, Any]:
    """Without those of which ``where`` has left nothing."""
    chosen, cells, passed = {}, 0, []
    for number, part in enumerate(route.parts()):
        if isinstance(size := route.store.call(_cells, part), Choice):
            passed.append(size)
            continue
        chosen[number] = part
        if (cells := cells + size) >= _PLANNING_CELLS:
            break
    if passed and not chosen:
        condition = passed[0].condition
        condition.check_labels(frozenset().union(*(one.seen for one in passed)))
        note = reduce(add, (one.account for one in passed)).where_note(condition.text)
        raise InputError(f"There are no rows to fit. {note}")
    return chosen


def _cells(part: Callable[[], Given]) -> int | Choice:
    """As it is read, and so held while the plan is made."""
    table, choice = (given := part()).X, given.choice
    if choice and not table.rows:
        return choice
    rows = table.rows + (choice.account.rows if choice else 0)
    size = sum(cells.get_total_buffer_size() for cells in table.columns.values())
    return max(rows * len(table.columns), size // 32)


def _settled(
    route: Route, request: Request, chosen: dict[int, Any], verdicts: "Verdicts"
) -> "TableReader":
    from slopewise.data.loading.table_reader import plan_reader

    return _planned(
        route, request, lambda numbers: partial(plan_reader, request, numbers, verdicts), chosen
    )


def _planned(
    route: Route,
    request: Request,
    planner: Callable[[tuple[int, ...]], Callable[..., Made]],
    chosen: dict[int, Any],
) -> Made:
    """Dates or decimals that the chosen parts leave open may be settled by any other."""
    try:
        return route.store.call(planner(tuple(chosen)), *chosen.values())
    except AmbiguityError:
        if isinstance(route.store, MemoryStore) or not _add_telling_parts(route, request, chosen):
            raise
        return _planned(route, request, planner, chosen)
    except InputError:  # perhaps for want of values, which a later part has
        if isinstance(route.store, MemoryStore):
            raise
        empty = set.intersection(*(route.store.call(_empty_columns, x) for x in chosen.values()))
        for number, part in enumerate(route.parts() if empty else ()):
            if number not in chosen and empty - route.store.call(_empty_columns, part):
                chosen[number] = part
                return _planned(route, request, planner, chosen)
        raise


def _add_telling_parts(route: Route, request: Request, chosen: dict[int, Any]) -> bool:
    """One pass at most, over the open columns. A part is chosen if it rules out a reading."""
    of_all = partial(_evidence, request, None)
    evidence = reduce(add, (route.store.call(of_all, part) for part in chosen.values()))
    of_open, before = partial(_evidence, request, dict(evidence.doubts())), len(chosen)
    for number, part in enumerate(route.parts()):
        if not (doubts := evidence.doubts()):
            break
        if number not in chosen:
            more = evidence + route.store.call(of_open, part)
            if len(more.doubts()) < len(doubts):
                evidence, chosen[number] = more, part
    return len(chosen) > before


def _evidence(
    request: Request, kinds: dict[str, str] | None, part: Callable[[], Given]
) -> "FileEvidence":
    from slopewise.data.reading.values.shared_notation import FileEvidence

    table = part().X
    return FileEvidence.of(table, kinds or dict.fromkeys(table.columns), request.reading)
