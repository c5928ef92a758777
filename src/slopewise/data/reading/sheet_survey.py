"""What the library that reads a sheet's values does not tell: its extent, and its percentages.

The extent must be known first, since that library allocates all of it or ends the process.
"""

import io
import posixpath
import re
import zipfile
from collections import Counter
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat

from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import quote

_BUILT_IN_PERCENT = {"9", "10"}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')


class XlsxPackage:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._names = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
        if "xl/workbook.xml" not in self._names:
            raise InputError("Of workbooks, xlsx and xls can be read. Save it as xlsx or as CSV.")
        limits.check_unpacked(sum(part.file_size for part in self._archive.filelist), len(data))

    def survey(self, sheet: str) -> frozenset[int]:
        """Refuse a sheet that is too large. Give its columns of percentages, from 0."""
        cells = _CellCounter(self._percent_styles())
        parser = expat.ParserCreate()
        parser.StartElementHandler = cells.start
        with self._archive.open(self._names[self._part_of(sheet)]) as stream:
            parser.ParseFile(stream)
        cells.check(sheet)
        return frozenset(at for at, balance in cells.percent_balance.items() if balance > 0)

    def _elements(self, part: str, path: str) -> list[ElementTree.Element]:
        if part not in self._names:
            return []
        return ElementTree.fromstring(self._archive.read(self._names[part])).findall(path)

    def _part_of(self, sheet: str) -> str:
        targets = {
            link.get("Id"): link.get("Target", "")
            for link in self._elements("xl/_rels/workbook.xml.rels", "{*}Relationship")
        }
        links = {
            entry.get("name"): value
            for entry in self._elements("xl/workbook.xml", "{*}sheets/{*}sheet")
            for key, value in entry.items()
            if key.endswith("}id")
        }
        return posixpath.normpath(posixpath.join("/xl", targets[links[sheet]]))[1:].lower()

    def _percent_styles(self) -> set[str]:
        formats = _BUILT_IN_PERCENT | {
            entry.get("numFmtId")
            for entry in self._elements("xl/styles.xml", "{*}numFmts/{*}numFmt")
            if "%" in _LITERALS.sub("", entry.get("formatCode", ""))
        }
        styles = self._elements("xl/styles.xml", "{*}cellXfs/{*}xf")
        return {str(at) for at, style in enumerate(styles) if style.get("numFmtId") in formats}


class _CellCounter:
    """Follows the elements of a sheet's XML. A cell need not name its own place."""

    def __init__(self, percent_styles: set[str]) -> None:
        self.percent_balance: Counter[int] = Counter()  # percentages less other numbers
        self._percent_styles = percent_styles
        self._cell: dict[str, str] = {}
        self._row, self._column = 0, -1
        self._rows: set[int] = set()
        self._columns: set[int] = set()
        self._values = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._cell = attributes
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self._column, self._row = _column_number(letters), int(place[len(letters) :])
            else:
                self._column += 1
        elif tag in ("v", "is"):
            self._values += 1
            self._rows.add(self._row)
            self._columns.add(self._column)
            if self._percent_styles and self._cell.get("t", "n") == "n":
                is_percent = self._cell.get("s", "0") in self._percent_styles
                self.percent_balance[self._column] += 1 if is_percent else -1
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), -1

    def check(self, sheet: str) -> None:
        if not self._values:
            return
        last_row, last_column = max(self._rows), max(self._columns)
        size = (last_row - min(self._rows) + 1) * (last_column - min(self._columns) + 1)
        if limits.is_mostly_empty(size, self._values):
            raise InputError(
                f"Sheet {quote(sheet)} reaches to row {last_row:,} and column {last_column + 1:,}, "
                f"but has only {self._values:,} values. Delete the stray cells outside the table."
            )
        limits.check(f"cells in sheet {quote(sheet)}", size, limits.SHEET_CELLS, "Save it as CSV.")


@cache
def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
