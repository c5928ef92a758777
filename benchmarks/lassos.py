"""Lasso peers, each kept in a process of its own, and timed from here like any other."""

import os
import select
import subprocess
import sys
import tempfile
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.measuring import Peer, TooSlow

_READY_WITHIN = 180  # seconds


class Worker:
    """Calling it fits. It then stands for the answer, which is fetched outside the timing."""

    def __init__(self, name: str, X: Any, y: Any, alphas: Any, cap: float) -> None:
        self._folder, self._cap = tempfile.TemporaryDirectory(), cap
        folder, python = self._folder.name, sys.executable
        if sparse.issparse(X):
            sparse.save_npz(f"{folder}/X.npz", sparse.csc_matrix(X), compressed=False)
        np.savez(f"{folder}/in.npz", y=y, alphas=alphas, **({} if sparse.issparse(X) else {"X": X}))
        if name == "adelie":
            python = os.environ.get("ADELIE_PYTHON", ".venv-adelie/bin/python")
        command = [python, "-P", Path(__file__).with_name("lasso_worker.py"), name, folder]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        weakref.finalize(self, self._process.kill)
        self._wait(_READY_WITHIN)

    def _wait(self, seconds: float) -> None:
        if not select.select([self._process.stdout], [], [], seconds)[0]:
            self._process.kill()
            raise TooSlow(seconds)
        if not self._process.stdout.readline():
            raise SystemExit("A peer's process failed.")

    def __call__(self, tolerance: float) -> "Worker":
        self._process.stdin.write(f"{tolerance}\n".encode())
        self._wait(self._cap)
        return self

    def answer(self) -> tuple[Any, ...]:
        """The coefficients and the intercept at each strength."""
        self._process.stdin.write(b"save\n")
        self._wait(_READY_WITHIN)
        return tuple(np.load(f"{self._folder.name}/out.npz").values())


def peers(X: Any, y: Any, alphas: Any, cap: float, **tolerances: list[float]) -> list[Peer]:
    """By name. One whose fit passes ``cap`` seconds is stopped."""
    return [
        Peer(name, partial(Worker, name, X, y, alphas, cap), own)
        for name, own in tolerances.items()
    ]
