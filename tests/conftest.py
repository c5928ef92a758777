import json
import subprocess
import sys
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from slopewise.cli import app


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None):
        words = [str(word) for word in arguments]
        result = CliRunner().invoke(app, words, input=stdin, catch_exceptions=False)
        return Run(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def python(tmp_path):
    """Run code in a new interpreter, and return what it prints."""

    def run(code, env=None):
        done = subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path, env=env
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
