import io
import json
import subprocess
import sys
from dataclasses import dataclass

import pytest

from slopewise import cli as command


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
def cli(tmp_path, monkeypatch, capsys):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        piped = io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
        capsys.readouterr()
        return Run(command.run([str(word) for word in arguments]), *capsys.readouterr())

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
