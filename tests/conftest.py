import gc
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from slopewise import cli as command

pytest.register_assert_rewrite("support", "exports")
# The workers fill the cores already, and the oracles' BLAS threads would spin beside them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every library and test


def _refuse_skip(report):
    if report.skipped and os.environ.get("SLOPEWISE_FAIL_ON_SKIP") == "1":
        report.outcome, report.longrepr = (
            "failed",
            f"In .ci/run a skip is a failure: {report.longrepr}",
        )
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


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


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs PyTorch, which `make .venv/torch` installs")


@pytest.fixture(scope="session")
def postgres():
    import psycopg

    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("needs a PostgreSQL server")
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            subprocess.run(
                [Path(found).with_name(program), "-D", f"{folder}/db", *arguments],
                check=True,
                cwd=folder,
                stdout=subprocess.DEVNULL,
                **user,
            )

        run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-k {folder} -c listen_addresses=''", "start")
        try:
            with psycopg.connect(
                host=folder, user="test", dbname="postgres", autocommit=True
            ) as connection:
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["duckdb", "sqlite", "postgresql", "onnx"])
def engine(request):
    """Each of the engines that run an exported model."""
    import exports

    if request.param == "postgresql":
        return exports.PostgreSQL(request.getfixturevalue("postgres"))
    return {"duckdb": exports.DuckDB, "sqlite": exports.SQLite, "onnx": exports.Onnx}[
        request.param
    ]()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
