"""Numba's disk cache, made safe: a file that is stale, damaged or unwritable costs a compile.

Numba's own index notices changes to one source file only, and two processes that add to it at once
can give two entries the same file. Here each entry has a file named by its key.
"""

import hashlib
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def _build() -> bytes:
    """Kernels call one another, so each depends on the source of all."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(numba.__version__.encode() + sources).digest()


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(_build() + key.encode() + payload).digest()


class _Files:
    def __init__(self, folder: str, stem: str) -> None:
        self._folder, self._stem = Path(folder), stem

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._stem}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"

    def load(self, key: str) -> Any:
        content = self._path(key).read_bytes()
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(payload) if checksum == _checksum(key, payload) else None

    def save(self, key: str, compiled: Any) -> None:
        payload, draft = dumps(compiled), self._folder / f"{uuid.uuid4().hex}.part"
        try:
            draft.write_bytes(_checksum(key, payload) + payload)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """``variant`` stands for whatever else the function's code depends on."""

    def __init__(self, function: Callable[..., Any], variant: str) -> None:
        super().__init__(function)
        self._variant = variant
        self._cache_file = _Files(self.cache_path, self._impl.filename_base)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        return f"{signature} {codegen.magic_tuple()} {self._variant}"

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)
