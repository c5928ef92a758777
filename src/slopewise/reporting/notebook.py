"""Showing results in a notebook."""

import html
from dataclasses import dataclass

_FRAME = "width:100%;height:48rem;border:0;resize:vertical;overflow:auto"


def fragment(markup: str) -> str:
    """Notebooks would typeset whatever lies between two dollar signs, as in a level's name."""
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{markup}\n</div>'


@dataclass(frozen=True, repr=False)
class Report:
    """A self-contained page, whose text is ``html``. A notebook shows it inline."""

    html: str

    def __repr__(self) -> str:
        return "<slopewise report>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook, and its sandbox runs no scripts.
        page = html.escape(self.html)
        return f'<iframe title="Report" sandbox style="{_FRAME}" srcdoc="{page}"></iframe>'
