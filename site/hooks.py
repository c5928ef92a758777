"""What MkDocs does for this site, besides its settings. Nothing may need a network to be read."""

import html
import json
import logging
import re
from pathlib import Path

from generated_pages import GENERATED
from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTSIDE_DOCS = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "examples/README.md": "examples.md",
}
FORMULA = re.compile(r'(<(span|div) class="arithmatex">)\\[(\[](.*?)\\[)\]](</\2>)', re.S)
# A page that is opened as a file may not load a worker's script, but may make one from text.
SEARCH_FROM_FILES = """if (location.protocol === "file:") {
  const script = URL.createObjectURL(new Blob([%s], { type: "text/javascript" }));
  window.Worker = class extends Worker { constructor() { super(script); } };
}
"""
log = logging.getLogger("mkdocs.hooks")


def on_files(files, config):
    for source, name in OUTSIDE_DOCS.items():
        text = (ROOT / source).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=_with_links_in_site(text)))
    parts = {title: pages for part in config.nav for title, pages in part.items()}
    listed = {page for pages in parts.values() for page in pages}
    parts["Guides"] += [x.src_uri for x in files.documentation_pages() if x.src_uri not in listed]
    return files


def _with_links_in_site(text):
    for source, name in OUTSIDE_DOCS.items():
        text = text.replace(f"]({source}", f"]({name}")
    return text.replace("](docs/", "](")


def on_page_markdown(markdown, **_):
    return re.sub(r"<!-- generated: (\w+) -->", lambda found: GENERATED[found[1]](), markdown)


def on_page_content(content, page, **_):
    def as_mathml(found):
        start, tag, formula, end = found.groups()
        mathml = convert(html.unescape(formula), display="block" if tag == "div" else "inline")
        if unknown := re.search(r"\\[a-zA-Z]+", mathml):
            log.warning("%s: the converter does not know %s.", page.file.src_uri, unknown[0])
        return start + mathml + end

    return FORMULA.sub(as_mathml, content)


def on_post_build(config):
    assets = Path(config.site_dir) / "assets"
    (worker,) = assets.glob("javascripts/workers/search.*.min.js")
    script = SEARCH_FROM_FILES % json.dumps(worker.read_text(encoding="utf-8"))
    (assets / "iframe-worker.js").write_text(script, encoding="utf-8")
