"""Showing results in a notebook."""

import html
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass

from slopewise.reporting.sections import Section, to_html, to_text

_FRAME = "width:100%;height:48rem;border:0;resize:vertical;overflow:auto"


class Shown(ABC):
    """A result that prints as tables, and shows as HTML in a notebook."""

    @abstractmethod
    def sections(self) -> list[Section]: ...

    def __str__(self) -> str:
        """Its own words are ASCII. A name that the console cannot print is spelled out."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return to_text(self.sections()).encode(encoding, "backslashreplace").decode(encoding)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # Notebooks would typeset whatever lies between two dollar signs, as in a level's name.
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{to_html(self.sections())}\n</div>'


@dataclass(frozen=True, repr=False)
class Report:
    """A self-contained page, whose text is ``html``. A notebook shows it inline."""

    html: str

    def __repr__(self) -> str:
        return "<slopewise report>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and a replay's script away from the notebook. In one, a
        # bare link to a chapter would lead to the notebook's own address.
        page = html.escape(self.html.replace('<a href="#', '<a href="about:srcdoc#'))
        sandbox = 'sandbox="allow-scripts"' if "<script>" in self.html else "sandbox"
        return f'<iframe title="Report" {sandbox} style="{_FRAME}" srcdoc="{page}"></iframe>'
