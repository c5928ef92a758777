"""A table in each format. Whatever a user wrote stays text."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slopewise.errors import InputError
from slopewise.reporting.paper.names import TIMES
from slopewise.reporting.sections import Section, printable, to_html

_FIGURE = r"([\d.,e+() -]+)(\**)"
_PAGE = """<!DOCTYPE html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Models</title>
<style>
table { border-collapse: collapse; border-block: 1px solid; font-variant-numeric: tabular-nums; }
th, td { padding: .1em .8em; }
thead, tbody tr:nth-child(%d) { border-bottom: 1px solid; }
p { margin: .3em 0; font-size: .85em; }
</style>
"""
_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    TIMES: r"$\times$",
    # After a row's end, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass(frozen=True)
class Layout:
    section: Section
    footer: int  # the first row that is about a whole model
    sheet: list[tuple[str, list[str]]]  # for a spreadsheet: columns, with one figure in a cell


def _markdown(layout: Layout) -> str:
    def text(cell: str) -> str:
        # Underscores within a word are no emphasis. A colon or an at sign could make a link.
        signs = r"[\\`*\[\]>|&~$@]|<(?! )|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
        is_figure = re.fullmatch(_FIGURE, cell)  # its stars have nothing to close
        return cell if is_figure else re.sub(signs, r"\\\g<0>", printable(cell))

    section = layout.section
    rows = [list(map(text, row)) for row in (section.header, *section.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = [
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in rows
    ]
    return "\n".join([*lines, "", *map(text, section.lines)])


def _latex(layout: Layout) -> str:
    def text(cell: str) -> str:
        return printable(cell).translate(str.maketrans(_LATEX))

    def number(cell: str) -> str:
        """With true minus signs, and raised stars."""
        if not (found := re.fullmatch(_FIGURE, cell)):
            return text(cell)
        return re.sub("(?<![e0-9])-", "$-$", found[1]) + (f"$^{{{found[2]}}}$" if found[2] else "")

    section = layout.section
    width = len(section.header)
    rows = [" & ".join([text(row[0]), *map(number, row[1:])]) + r" \\" for row in section.rows]
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}",
        r"\hline",
        " & ".join(map(text, section.header)) + r" \\",
        r"\hline",
        *rows[: layout.footer],
        r"\hline",
        *rows[layout.footer :],
        r"\hline",
        *(rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {text(x)}}} \\" for x in section.lines),
        r"\end{tabular}",
    ]
    return "\n".join(lines)


def _csv(layout: Layout) -> str:
    import pyarrow

    from slopewise.reporting.spreadsheets import write_csv

    names, columns = zip(*layout.sheet, strict=True)
    write_csv([pyarrow.table(list(columns), names=names)], stream := io.BytesIO(), True)
    return stream.getvalue().decode().removesuffix("\n")


TEXT_FORMATS: dict[str, Callable[[Layout], str]] = {
    "markdown": _markdown,
    "latex": _latex,
    "html": lambda layout: to_html([layout.section]),
    "csv": _csv,
}


def to_file(layout: Layout, to: str) -> bytes:
    """Saved, HTML is a whole page."""
    if to == "docx":
        return to_word(layout)
    start = _PAGE % layout.footer if to == "html" else ""
    return f"{start}{TEXT_FORMATS[to](layout)}\n".encode()


def to_word(layout: Layout) -> bytes:
    """With the three rules of a journal's table, and one above the models' own figures."""
    try:
        import docx
        from docx.enum.text import WD_ALIGN_PARAGRAPH
        from docx.shared import Pt
    except ImportError:
        raise InputError('A Word table needs python-docx: pip install "slopewise[word]"') from None
    section, document = layout.section, docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    style = document.styles["Normal"]
    style.font.size, style.paragraph_format.space_after = Pt(10), Pt(1)
    style.paragraph_format.line_spacing = 1
    table, rows = document.add_table(0, len(section.header)), [section.header, *section.rows]
    for at, row in enumerate(rows):
        for column, (cell, text) in enumerate(zip(table.add_row().cells, row, strict=True)):
            cell.text = _in_xml(text)
            if column:
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
            _rule(cell, top=at in (0, 1, 1 + layout.footer), bottom=at == len(rows) - 1)
    for line in section.lines:
        document.add_paragraph().add_run(_in_xml(line)).font.size = Pt(9)
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def _in_xml(text: str) -> str:
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(text))


def _rule(cell: Any, **sides: bool) -> None:
    """python-docx has no call for a cell's borders."""
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    if lines := "".join(f'<w:{x} w:val="single" w:sz="6"/>' for x, has in sides.items() if has):
        borders = parse_xml(f"<w:tcBorders {nsdecls('w')}>{lines}</w:tcBorders>")
        cell._tc.get_or_add_tcPr().append(borders)
