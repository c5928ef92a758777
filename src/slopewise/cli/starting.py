"""Imports take most of a small fit's time. A process that runs only the command can trim them."""

import gc
import importlib.util
import os
import sys
from types import ModuleType

# SciPy touches every attribute of NumPy, and so would load these, which no fit uses.
_UNUSED_IN_NUMPY = ("f2py", "testing")


def import_quickly(name: str) -> ModuleType:
    # Fits hold BLAS to one thread, and the others would spin as each library loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # it would only walk through modules
    try:
        numpy = importlib.import_module("numpy")
        for unused in _UNUSED_IN_NUMPY:
            _load_on_first_use(numpy, unused)
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _load_on_first_use(package: ModuleType, name: str) -> None:
    whole = f"{package.__name__}.{name}"
    if whole in sys.modules or not (spec := importlib.util.find_spec(whole)) or not spec.loader:
        return
    spec.loader = importlib.util.LazyLoader(spec.loader)
    sys.modules[whole] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    setattr(package, name, module)
