"""Let kernels call a function that is written elsewhere, in plain Python, such as a family's."""

import dis
import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from slopewise.engine.kernels.compiler import inline_calls
from slopewise.engine.kernels.elementary import COMPILED_FORMS


@cache
def adopt(function: Callable[..., Any]) -> str:
    """Return a digest of its code, and of every function and constant that it uses.

    A kernel that calls the function takes this as its variant.
    """
    instructions = list(_instructions(function.__code__))
    names = {one.argval for one in instructions if one.opcode in dis.hasname}
    free = {one.argval for one in instructions if one.opname == "LOAD_GLOBAL"}
    used = [function.__globals__[name] for name in sorted(free & set(function.__globals__))]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    parts = (function.__module__, function.__code__, function.__defaults__, *used)
    digest = hashlib.sha256(_describe(parts, names).encode()).hexdigest()[:16]
    inline_calls(function, COMPILED_FORMS.get(function, function), digest)
    return digest


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _describe(value: Any, names: set[str]) -> str:
    """The same text in every process. ``names`` are those that may be looked up in a module."""
    if isinstance(value, FunctionType):
        return adopt(value)
    if isinstance(value, CodeType):
        return _describe((value.co_code, value.co_names, value.co_consts), names)
    if isinstance(value, ModuleType):
        if value is np:  # Numba has its own forms of these
            return "numpy"
        members = sorted(names & set(vars(value)))
        return str([(name, _describe(vars(value)[name], names - {name})) for name in members])
    if isinstance(value, tuple):
        return str([_describe(member, names) for member in value])
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.tolist()}"
    if hasattr(value, "py_func"):  # compiled already, by its author
        return adopt(value.py_func)
    return repr(value)
