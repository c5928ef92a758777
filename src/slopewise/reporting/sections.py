"""Small tables of text, and their rendering. Whatever a user wrote stays text."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NARROW, _LEAST_LABEL = 38, 9  # characters: on a phone, and of a label that wraps


@dataclass(frozen=True)
class Section:
    title: str = ""
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # sentences, below the table
    labels: int = 1  # how many of the first columns are words rather than figures


def printable(text: object) -> str:
    """Spell out the characters that would steer a terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))


def figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return ""
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0:.{digits}g}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def probability(value: float | None) -> str:
    if value is None:
        return ""
    if value < 1e-300:
        return "<1e-300"
    return f"{value:.2g}" if value < 0.001 else f"{value:.3f}"


def _aligned(section: Section) -> list[str]:
    """The header and the rows. Rich's own tables take 50 ms for a hundred terms."""
    from rich.cells import cell_len

    columns = []
    for at, column in enumerate(zip(section.header, *section.rows, strict=True)):
        cells = [printable(cell) for cell in column]
        width = max(map(cell_len, cells))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        left, right = (cells, gaps) if at < section.labels else (gaps, cells)
        columns.append([first + second for first, second in zip(left, right, strict=True)])
    return ["  ".join(row) for row in zip(*columns, strict=True)]


def lines_of(sections: list[Section], rule: str = "-") -> Iterator[tuple[str, str]]:
    """Each line's kind, which is "heading", "row" or "sentence", and its text."""
    from rich.cells import cell_len

    for number, section in enumerate(sections):
        if number:
            yield "row", ""
        if section.title:
            yield "heading", printable(section.title)
        if section.rows:
            header, *rows = _aligned(section)
            yield "heading", header
            yield "row", "\n".join([rule * cell_len(header), *map(str.rstrip, rows)])
        yield from (("sentence", printable(line)) for line in section.lines)


def to_text(sections: list[Section], rule: str = "-") -> str:
    return "\n".join(text.rstrip() for _, text in lines_of(sections, rule))


def to_html(sections: list[Section], heading: str = "h4") -> str:
    parts = []
    for section in sections:
        if section.title:
            parts.append(f"<{heading}>{escape(section.title)}</{heading}>")
        if section.rows:
            parts.append(f'<div style="overflow-x:auto">{_table(section)}</div>')
        parts.extend(f"<p>{escape(line)}</p>" for line in section.lines)
    return "\n".join(parts)


def _table(section: Section) -> str:
    """The cells of a wide one carry their column's name, for a narrow screen to show."""
    is_wide = _least_width(section) > _NARROW
    sides = ["left" if at < section.labels else "right" for at in range(len(section.header))]
    names = [f' data-name="{escape(name)}"' if is_wide else "" for name in section.header]

    def line(tag: str, row: list[str]) -> str:
        cells = (
            f'<{tag} style="text-align:{side}"{name}>{escape(cell)}</{tag}>'
            for side, name, cell in zip(sides, names, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    start = '<table class="wide">' if is_wide else "<table>"
    body = "\n".join(line("td", row) for row in section.rows)
    return f"{start}<thead>{line('th', section.header)}</thead><tbody>\n{body}\n</tbody></table>"


def _least_width(section: Section) -> int:
    """In characters, where headings wrap at spaces, labels anywhere and figures nowhere."""
    width = 0
    for at, (name, *cells) in enumerate(zip(section.header, *section.rows, strict=True)):
        longest = _LEAST_LABEL if at < section.labels else max(map(len, cells))
        width += 1 + max([longest, *map(len, name.split())])
    return width


def escape(text: object) -> str:
    return html.escape(printable(text))
