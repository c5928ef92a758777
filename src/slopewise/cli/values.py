"""The flags of a descent, which in Python are one object."""

from typing import Any

from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError
from slopewise.options import taken_by
from slopewise.options.values import flag_of
from slopewise.support.checks import check_choice
from slopewise.support.notes import listing


def python_options(options: dict[str, Any]) -> dict[str, Any]:
    """From the command's options to the arguments of ``slopewise.fit``."""
    is_model = options.get("start", "zeros") not in ("zeros", "random")
    earlier = options.pop("start") if is_model else None
    descent = {
        name: options.pop(name) for name in taken_by(GradientDescent, options) if name != "seed"
    }
    check_choice("--solver", options.get("solver", "auto"), ("auto", "descent"))
    if options.get("solver") == "descent":
        options["solver"] = GradientDescent(**descent, seed=options.get("seed", 0))
    elif descent:
        flags = listing(map(flag_of, descent))
        raise InputError(f"{flags} only applies to gradient descent. Add --solver descent.")
    return options | {"start": earlier}
