"""The site, as a reader finds it who opens its files with no network."""

import subprocess
import sys

from browser import browser
from support import ROOT

import slopewise as sw
from slopewise.cli.options import COMMANDS
from slopewise.options import OPTIONS


def test_the_site_is_whole_and_needs_no_network(tmp_path):
    site = tmp_path / "site"
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", site]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    api, options = ((site / f"{name}.html").read_text("utf-8") for name in ("api", "options"))
    assert [name for name in sw.__all__ if f'id="{name.lower()}"' not in api] == []
    assert [name for name in OPTIONS if f"<td><code>{name}</code>" not in options] == []
    commands = (site / "commands.html").read_text("utf-8")
    groups = [group for _, _, own in COMMANDS.values() for group in own.values()]
    flags = {one.flags[-1] for group in groups for one in group}
    assert [flag for flag in flags if flag not in commands + options] == []
    with browser(tmp_path) as tab:
        tab.open((site / "tutorial.html").as_uri() + "?q=multinomial")
        found = "document.querySelector('.md-search-result__link[href*=glossary]')?.textContent"
        assert "multinomial" in tab.until(found)
        assert tab.value("document.querySelector('math mfrac').getBoundingClientRect().height") > 20
        # The page is wider while the search panel opens.
        assert tab.until("document.documentElement.scrollWidth <= 390")
        assert {address.split(":")[0] for address in tab.requests} <= {"file", "data", "blob"}
