"""The pieces that a chapter is made of. Each escapes its text, and is empty if it has none."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from slopewise.reporting.sections import Section, printable, to_html


class Chapter(NamedTuple):
    """A page leaves out one whose parts are all empty."""

    title: str
    parts: Sequence[Markup]


def _within(start: str, pieces: Iterable[Markup], end: str) -> Markup:
    inside = Markup("\n").join(filter(None, pieces))
    return Markup(start) + inside + Markup(end) if inside else inside


def remark(*sentences: str) -> Markup:
    return _within('<p class="quiet">', [Markup.escape(printable(x)) for x in sentences], "</p>")


def bullets(lines: Iterable[object]) -> Markup:
    return _within("<ul>", [Markup("<li>{}</li>").format(printable(x)) for x in lines], "</ul>")


def side_by_side(*pieces: Markup) -> Markup:
    """In two columns, where the page is wide enough."""
    return _within('<div class="figures">', pieces, "</div>")


def tables(*sections: Section) -> Markup:
    return _within("<div>", [Markup(to_html(list(sections), "h3"))], "</div>")


def folded(title: str, piece: Markup) -> Markup:
    return Markup("<details><summary>{}</summary>{}</details>").format(title, piece)


def resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def filled(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(**values))


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(resource),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
