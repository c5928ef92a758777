"""The decorators that make kernels. Each compiles at its first call, or loads from the cache."""

import logging
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload

from slopewise.engine.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# The "no NaN" flags stay off: bad input must show.
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}

# An unsigned index spares Numba its test for negative ones, which would block vectorisation.
unsigned: Any = numba.uint64


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, why a first large fit is slow. Loading from the cache is no such event."""

    said = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""  # any library's, even none
        if not self.said and module.startswith(__package__):
            self.said = True
            message = "slopewise is compiling kernels for this machine: a few seconds, only once."
            logging.getLogger("slopewise").warning(message)

    def on_end(self, _compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def _named(function: Function, variant: str) -> Function:
    """Compiled symbols are named after their function, so variants need names of their own."""
    if variant:
        function.__qualname__ = f"{function.__name__}_{variant}"
    return function


def kernel(function: Function, variant: str = "") -> Function:
    """A function made anew for each family must have a ``variant`` that tells them apart."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(_named(function, variant))
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = KernelCache(function, variant)
    return cast("Function", compiled)


def part(function: Function, variant: str = "", **options: Any) -> Function:
    """Only kernels call it, so it needs no way in from Python, which takes long to compile."""
    options = _OPTIONS | {"no_cpython_wrapper": True} | options
    return cast("Function", numba.njit(**options)(_named(function, variant)))


def inlined(function: Function, variant: str = "") -> Function:
    """Part of the kernels that use it: a call would keep their loops from vectorising."""
    return part(function, variant, forceinline=True)


def summing(function: Function, variant: str) -> Function:
    """A part of a kernel that may reorder its own sums, so that they vectorise."""
    return part(function, variant, fastmath={"contract", "reassoc", "nsz"})


def inline_calls(function: Callable[..., Any], body: Callable[..., Any], variant: str) -> None:
    """Let kernels call a plain Python function, for which they run ``body``."""
    copy = FunctionType(body.__code__, body.__globals__, None, body.__defaults__, body.__closure__)
    options = _OPTIONS | {"forceinline": True}
    overload(function, jit_options=options, strict=False)(lambda *_arguments: _named(copy, variant))
