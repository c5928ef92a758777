"""Numba's switch, read without the cost of importing Numba."""

import os


def can_compile() -> bool:
    """Kernels cannot run as plain Python, so without the compiler their NumPy twins serve."""
    return os.environ.get("NUMBA_DISABLE_JIT", "").strip() in ("", "0")
