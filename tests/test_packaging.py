"""What users install is complete, and runs outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from support import PENGUINS, ROOT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy(source, tmp_path):
    def run(*command, **options):
        return subprocess.run(
            list(map(str, command)),
            check=True,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            **options,
        ).stdout

    shutil.copytree(
        ROOT / "src", tmp_path / "copy" / "src", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("examples", "docs"):
        shutil.copytree(ROOT / name, tmp_path / "copy" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "copy")
    pip, offline = (
        [sys.executable, "-m", "pip"],
        ["--no-deps", "--no-build-isolation", "--no-index"],
    )
    if source == "wheel":
        run(*pip, "wheel", *offline, "./copy")
        (wanted,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", "copy", "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "-m", "copy"]):
            run(*git, *step)
        wanted = f"git+{(tmp_path / 'copy').as_uri()}"
    run(*pip, "install", *offline, "--target", "site", wanted)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert run(
        sys.executable, "-c", "import slopewise; print(slopewise.__file__)", env=env
    ).startswith(str(tmp_path))
    assert "Logistic regression of sex" in run(
        "site/bin/slopewise", "fit", PENGUINS, "--target", "sex", "--report", "r.html", env=env
    )
    assert (tmp_path / "site" / "slopewise" / "py.typed").exists()
    bundled = tmp_path / "site" / "slopewise" / "bundled"
    links = re.findall(r"\]\(([^)#]+)", (bundled / "tutorial.md").read_text(encoding="utf-8"))
    wanted = [*links, *(path.name for path in (ROOT / "examples").iterdir())]
    assert links and [name for name in wanted if not (bundled / name).exists()] == []
    code = "import slopewise as sw; print(sw.example('course.json'))"
    assert Path(run(sys.executable, "-c", code, env=env).strip()).is_relative_to(tmp_path / "site")


def test_numba_is_capped_at_the_release_that_is_tested():
    """Its cache has no public interface."""
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (numba,) = (one for one in map(Requirement, needs) if one.name == "numba")
    tested = Version(re.search(r"numba==(.*)", (ROOT / "constraints.txt").read_text())[1])
    allowed = [f"{tested.major}.{tested.minor + step}" in numba.specifier for step in (-1, 0, 1)]
    assert allowed == [False, True, False]


def test_no_code_imports_a_private_module_or_reads_the_call_stack():
    private = r"^\s*(?:from|import) (?!slopewise)[\w.]*\._|\._meta\b|currentframe|_getframe"
    sources = (ROOT / "src").rglob("*.py")
    assert [x.name for x in sources if re.search(private, x.read_text("utf-8"), re.M)] == []
