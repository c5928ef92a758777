"""What the library that reads a sheet's values does not tell: its extent, and number formats.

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

PERCENT = "%"
_BUILT_IN = {"9": PERCENT, "10": PERCENT}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')


class XlsxPackage:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._names = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
        if "xl/workbook.xml" not in self._names:
            raise InputError("Of workbooks, xlsx and xls can be read. Save it as xlsx or as CSV.")
        limits.check_unpacked(sum(part.file_size for part in self._archive.filelist), len(data))

    def survey(self, sheet: str) -> dict[int, str]:
        """Refuse a sheet that is too large. Give the format of each column, from 0, in which most
        numbers are percentages or are padded with zeros.
        """
        cells = _CellCounter(self._styles())
        parser = expat.ParserCreate()
        parser.StartElementHandler = cells.start
        with self._archive.open(self._names[self._part_of(sheet)]) as stream:
            parser.ParseFile(stream)
        cells.check(sheet)
        commonest = {at: shown for (at, shown), _ in reversed(cells.formats.most_common())}
        return {at: shown for at, shown in commonest.items() if shown}

    def size_of(self, sheet: str) -> int:
        """The bytes of its XML."""
        return self._archive.getinfo(self._names[self._part_of(sheet)]).file_size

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

    def _styles(self) -> dict[str, str]:
        formats = dict(_BUILT_IN)
        for entry in self._elements("xl/styles.xml", "{*}numFmts/{*}numFmt"):
            code = _LITERALS.sub("", entry.get("formatCode", ""))
            if PERCENT in code or re.fullmatch("0{3,}", code):
                formats[entry.get("numFmtId", "")] = PERCENT if PERCENT in code else code
        used = [
            one.get("numFmtId", "") for one in self._elements("xl/styles.xml", "{*}cellXfs/{*}xf")
        ]
        return {str(at): formats[number] for at, number in enumerate(used) if number in formats}


class _CellCounter:
    """Follows the elements of a sheet's XML. A cell need not name its own place."""

    def __init__(self, styles: dict[str, str]) -> None:
        self.formats: Counter[tuple[int, str]] = Counter()  # numbers, by column and format
        self._styles = styles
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
            if self._styles and self._cell.get("t", "n") == "n":
                self.formats[self._column, self._styles.get(self._cell.get("s", "0"), "")] += 1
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
