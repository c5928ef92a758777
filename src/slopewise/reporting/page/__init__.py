"""One self-contained HTML page about a model."""

from slopewise.reporting.page.page import render

__all__ = ["render"]
