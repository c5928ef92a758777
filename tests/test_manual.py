import re

import pytest
from manual import COURSE, PAGES, run_page
from support import shared


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page):
    text = page.read_text(encoding="utf-8")
    if f'"{COURSE}"' in text:
        shared("course")
    assert run_page(page) == text
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link
