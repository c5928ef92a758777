"""Find the columns that options name."""

from dataclasses import replace

from slopewise.data.formulas.product_syntax import parse_product
from slopewise.data.options import Names, TableOptions, to_names
from slopewise.data.plan import Roles
from slopewise.data.reading.tables.table import Table, clean_name
from slopewise.data.targets.trials import check_columns
from slopewise.errors import InputError
from slopewise.support.notes import quote


def resolve_all(table: Table, names: Names) -> list[str]:
    """Text that is not itself a column's name is a comma-separated list."""
    given = to_names(names)
    if len(given) == 1 and table.find(given[0]) is None:
        parts, found = [part for part in given[0].split(",") if part.strip()], []
        while parts:
            stop = next(
                (n for n in range(min(len(parts), 8), 1, -1) if table.find(",".join(parts[:n]))), 1
            )
            found.append(",".join(parts[:stop]))
            parts = parts[stop:]
        given = tuple(found)
    return list(dict.fromkeys(map(table.resolve, given)))


def absorbed_sets(table: Table, names: Names) -> list[tuple[str, ...]]:
    """Each is one column, or the several of ``state:year``."""
    items = (item for name in to_names(names) for item in name.split(","))
    products = dict.fromkeys(clean_name(x) for x in items if ":" in x and not table.find(x))
    found = resolve_all(replace(table, columns=table.columns | products), names)
    sets = (
        tuple(dict(parse_product(x, table.find, table.resolve))) if x in products else (x,)
        for x in found
    )
    return list({frozenset(one): one for one in sets}.values())


def find_roles(table: Table, options: TableOptions) -> Roles:
    weights, groups, time, exposure, trials = (
        None if name is None else table.resolve(name)
        for name in (
            options.weights,
            options.groups,
            options.time,
            options.exposure,
            options.trials,
        )
    )
    if weights is None and table.weight not in resolve_all(table, options.ignore):
        weights = table.weight
    offsets = tuple(resolve_all(table, options.offset))
    if len(clusters := tuple(resolve_all(table, options.cluster))) > 2:
        raise InputError(f"cluster takes one column or two, not {len(clusters)}.")
    taken = {weights, groups, time, exposure, trials, *offsets, *clusters}
    taken.update(*absorbed_sets(table, options.absorb), *absorbed_sets(table, options.random))
    targets = (
        resolve_all(table, options.target)
        or [name for name in table.columns if name not in taken][-1:]
    )
    if not targets:
        raise InputError("The table has no column that could be the target.")
    if clash := [name for name in targets if name in taken]:
        raise InputError(
            f"Column {quote(clash[0])} cannot be the target and play another part too."
        )
    if options.family is not None:
        check_columns(options.family, len(targets))
    return Roles(
        targets=tuple(targets),
        weights=weights,
        offsets=offsets,
        clusters=clusters,
        groups=groups,
        time=time,
        exposure=exposure,
        trials=trials,
    )
