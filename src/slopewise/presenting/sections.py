"""Small tables of text, and their rendering. Whatever a user wrote stays text."""

import html
import io
import re
from dataclasses import dataclass, field
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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
    if 10**digits <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0:.{digits}g}"


def probability(value: float | None) -> str:
    return (
        ""
        if value is None
        else "<1e-300"
        if value < 1e-300
        else f"{value:.2g}"
        if value < 0.001
        else f"{value:.3f}"
    )


def print_sections(console: Any, sections: list[Section]) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    for number, section in enumerate(sections):
        if number:
            console.print()
        if section.title:
            console.print(Text(printable(section.title), style="bold"), soft_wrap=True)
        if section.rows:
            table = Table(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for at, name in enumerate(section.header):
                words = at < section.labels
                table.add_column(
                    Text(printable(name)),
                    justify="left" if words else "right",
                    no_wrap=not words,
                    overflow="fold",
                )
            for row in section.rows:
                table.add_row(*(Text(printable(cell)) for cell in row))
            # A figure is never cut short: if the table cannot fit, it runs over.
            needed = console.measure(table, options=console.options.update_width(10_000)).maximum
            width, console.width = console.width, max(console.width, needed)
            console.print(table, crop=False)
            console.width = width
        for line in section.lines:
            console.print(Text(printable(line)), soft_wrap=not console.is_terminal)


def to_text(sections: list[Section]) -> str:
    from rich.console import Console

    buffer = io.StringIO()
    print_sections(
        Console(file=buffer, width=100, force_terminal=False, force_jupyter=False), sections
    )
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def to_html(sections: list[Section], heading: str = "h4") -> str:
    def cells(tag: str, row: list[str], labels: int) -> str:
        aligned = (
            f'<{tag} style="text-align:{"left" if at < labels else "right"}">'
            for at in range(len(row))
        )
        return (
            "<tr>"
            + "".join(
                f"{start}{escape(cell)}</{tag}>" for start, cell in zip(aligned, row, strict=True)
            )
            + "</tr>"
        )

    parts = []
    for section in sections:
        if section.title:
            parts.append(f"<{heading}>{escape(section.title)}</{heading}>")
        if section.rows:
            body = "\n".join(cells("td", row, section.labels) for row in section.rows)
            head = cells("th", section.header, section.labels)
            parts.append(
                "<div "
                f'style="overflow-x:auto"><table><thead>{head}</thead><tbody>\n{body}\n</tbody></table></div>'
            )
        parts.extend(f"<p>{escape(line)}</p>" for line in section.lines)
    return "\n".join(parts)


def escape(text: object) -> str:
    return html.escape(printable(text))
