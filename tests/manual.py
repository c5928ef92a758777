"""Run the examples of the README and the docs. As a script, refresh their output and pictures.

A ``text`` block that follows a ``python`` block is its output, and a picture that follows is its
figure. Blocks marked ``console`` or ``py`` are not run.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import matplotlib
from matplotlib import pyplot
from support import ROOT, SHARED, shared

from slopewise import cli

matplotlib.use("agg")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COURSE = "DeepLearningZeroToAll"
EXAMPLE = re.compile(
    r"```(?P<language>python|sh)\n(?P<code>.*?)```\n"
    r"(?:\n```text\n(?P<output>.*?)```\n)?(?:\n!\[[^\]]*\]\((?P<picture>[^)]*)\))?",
    re.S,
)


def run_page(page, draw=False):
    """The page's text, with each output replaced by what its example prints now."""
    names = {}

    def run(example):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if example["language"] == "python":
                exec(example["code"], names)
            else:
                for line in example["code"].replace("\\\n", "").splitlines():
                    assert cli.run(shlex.split(line, comments=True)[1:]) == 0, line
        if example["picture"] and page.name != "README.md":
            assert pyplot.get_fignums(), example["picture"]
            if draw:
                pyplot.savefig(page.parent / example["picture"], dpi=90)
        pyplot.close("all")
        if example["output"] is None:
            return example[0]
        start, end = (at - example.start() for at in example.span("output"))
        lines = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return example[0][:start] + lines + example[0][end:]

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        warnings.catch_warnings(),
    ):
        if page.name == "tutorial.md":  # it runs in an empty folder, and without a warning
            warnings.simplefilter("error", UserWarning)
        else:
            warnings.filterwarnings("ignore", "Gradient descent ended")
            Path("examples").symlink_to(ROOT / "examples")
            Path(COURSE).symlink_to(SHARED / "course")
        if page.name == "mixed-models.md":  # it predicts a new level, and tells of the warning
            warnings.filterwarnings("ignore", "1 row had a level of Subject")
        if page.name == "worked-examples.md":
            Path("warpbreaks.csv").symlink_to(shared("reference") / "warpbreaks.csv")
        text = EXAMPLE.sub(run, page.read_text(encoding="utf-8"))
        if draw and page.name == "README.md":
            photograph(Path("report.html").read_text("utf-8"), "report.png", 1085)
        if draw and page.name == "tutorial.md":
            only_replay = "<style>section > :not(.replay), footer {display: none}</style>"
            photograph(Path("line.html").read_text("utf-8") + only_replay, "replay.png", 860)
        return text


def chromium(folder, *arguments):
    """The command line of a browser that stays off the network."""
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files hide-scrollbars"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    return [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={folder}/profile",
        *arguments,
    ]


def photograph(page, name, height):
    (report := Path("photographed.html").resolve()).write_text(page, "utf-8")
    picture = f"--screenshot={ROOT / 'docs' / 'images' / name}"
    subprocess.run(
        chromium(report.parent, f"--window-size=1000,{height}", picture, report.as_uri()),
        check=True,
        capture_output=True,
    )


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or PAGES):
        page.write_text(run_page(page.resolve(), draw=True), encoding="utf-8")
