"""Read a file by every route, as plain Python values."""

from slopewise.data.reading.files import input_files
from slopewise.data.reading.layout.joining import join
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.parts import parts_of
from slopewise.data.reading.read import read_table


def cells(table):
    return {name: column.to_pylist() for name, column in table.columns.items()}


def whole(path, expected=None, **options):
    return read_table(input_files(path), ReadOptions(**options), expected)


def in_parts(path, expected=None, by_name=False, size=300, **options):
    parts = parts_of(input_files(path), ReadOptions(**options), size, expected, by_name)
    return join([part() for part in parts])


def by_every_route(path, **options):
    """The table, once streaming, a cluster's workers and prediction have all read the same."""
    table = whole(path, **options)
    expected = Expectation(tuple(table.columns), table.has_header)
    for other in (
        in_parts(path, **options),
        in_parts(path, by_name=True, **options),
        whole(path, expected, **options),
        in_parts(path, expected, **options),
    ):
        assert list(cells(other).items()) == list(cells(table).items())
        assert other.skipped.get("comment line", 0) == table.skipped.get("comment line", 0)
        assert not table.rows or other.place(other.rows - 1) == table.place(table.rows - 1)
    return table
