"""Arrays of other libraries, such as PyTorch and CuPy, by way of the array API."""

import importlib
from contextlib import AbstractContextManager, nullcontext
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


def _refuse_sparse(values: Any) -> None:
    if "sparse" in str(getattr(values, "layout", "")):
        raise InputError(
            "Sparse tensors are not supported. Pass a SciPy sparse matrix, or use to_dense()."
        )


def to_host(values: Any) -> Array:
    if not is_foreign(values):
        return values
    _refuse_sparse(values)
    if hasattr(values, "cpu"):
        values = detached(values).cpu()
        return (values.float() if "bfloat16" in str(values.dtype) else values).numpy()
    if hasattr(values, "get"):  # CuPy
        with Device.of(values).active():
            return values.get()
    # DLPack shares memory, which a GPU's arrays cannot.
    return np.asarray(values) if _compat().is_jax_array(values) else np.from_dlpack(values)


@dataclass(frozen=True)
class Device:
    xp: Any
    place: Any

    @classmethod
    def of(cls, values: Any) -> "Device":
        """Where an array is. A device that cannot compute in float64 is refused."""
        _refuse_sparse(values)
        device = cls(_compat().array_namespace(values), _compat().device(values))
        if not device._has_float64():
            cure = "Move the array to the CPU, or pass it as a NumPy array."
            if device.xp.__name__.startswith("jax"):
                cure = 'Call jax.config.update("jax_enable_x64", True), or pass a NumPy array.'
            raise InputError(
                f"slopewise computes in float64, which the device {device.place} does not offer "
                f"for this array. {cure}"
            )
        return device

    def _has_float64(self) -> bool:
        # Apple's GPUs raise an error. JAX, by default, gives float32.
        try:
            with self.active():
                return bool(
                    self.xp.asarray(np.zeros(1), device=self.place).dtype == self.xp.float64
                )
        except TypeError:
            return False

    def active(self) -> AbstractContextManager[object]:
        """CuPy works on the thread's current device, not on its array's, unless inside this."""
        return type(self.place)(self.place.id) if "cupy" in self.xp.__name__ else nullcontext()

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
        with self.active():
            return self.xp.asarray(np.array(values, order="C"), device=self.place)
