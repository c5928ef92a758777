"""Arrays of other libraries, such as PyTorch and CuPy, by way of the array API."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import quote


def is_foreign(values: object) -> bool:
    """Whether this is an array, but not NumPy's."""
    return (
        hasattr(values, "__dlpack__")
        and hasattr(values, "device")
        and not isinstance(values, np.ndarray)
    )


def _compat() -> Any:
    try:
        return importlib.import_module("array_api_compat")
    except ImportError:
        raise InputError(
            "PyTorch and CuPy arrays need another package: pip install array-api-compat"
        ) from None


def detached(values: Any) -> Any:
    """Without PyTorch's gradient tracking, which a fit has no use for."""
    return values.detach() if hasattr(values, "detach") else values


def to_host(values: Any) -> Array:
    if not is_foreign(values):
        return values
    if hasattr(values, "cpu"):
        values = detached(values).cpu()
        return (values.float() if "bfloat16" in str(values.dtype) else values).numpy()
    return values.get() if hasattr(values, "get") else np.from_dlpack(values)


@dataclass(frozen=True)
class Device:
    xp: Any
    place: Any

    @classmethod
    def of(cls, values: Any) -> "Device":
        return cls(_compat().array_namespace(values), _compat().device(values))

    @classmethod
    def named(cls, name: str) -> "Device":
        """A GPU, through PyTorch or else CuPy. Never a quiet fall back to the CPU."""
        kind, _, number = name.partition(":")
        if kind != "cuda" or not (number or "0").isdigit():
            raise InputError(
                f'device must be "cpu", "cuda" or such as "cuda:1"; not {quote(name)}.'
            )
        reasons = []
        for library in ("torch", "cupy"):
            try:
                module = importlib.import_module(library)
                if library == "torch":
                    return cls.of(module.zeros(1, device=name))
                with module.cuda.Device(int(number or 0)):
                    return cls.of(module.zeros(1))
            except (ImportError, AssertionError, RuntimeError) as error:
                reasons.append(f"{library}: {str(error).splitlines()[0]}")
        raise InputError(
            f"There is no usable GPU for device={name!r} ({'; '.join(reasons)}). Leave device out "
            "to use the CPU."
        )

    def put(self, values: Array) -> Any:
        return self.xp.asarray(np.array(values, order="C"), device=self.place)
