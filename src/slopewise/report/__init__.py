"""One self-contained HTML page about a model."""

from slopewise.report.page import render

__all__ = ["render"]
