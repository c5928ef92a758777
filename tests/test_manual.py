import inspect
import re

import pytest
from manual import COURSE, PAGES, run_page
from support import ROOT, shared

import slopewise as sw
from slopewise.cli.options import COMMANDS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page):
    text = page.read_text(encoding="utf-8")
    if f'"{COURSE}"' in text:
        shared("course")
    assert run_page(page) == text
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_reference_is_complete():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    flags = {
        option.flags[-1]
        for _, _, groups in COMMANDS.values()
        for group in groups.values()
        for option in group
    }
    members = [name for name in dir(sw.LogisticRegression) if not name.startswith("_")]
    parameters = [
        name
        for kind in (sw.LogisticRegression, sw.GradientDescent)
        for name in inspect.signature(kind).parameters
    ]
    names = [*flags, *members, *parameters, *sw.__all__, *sw.plot.__all__]
    assert [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", text)] == []
