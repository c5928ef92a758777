"""From the text of options to Python's values."""

from typing import Any

from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError
from slopewise.support.checks import check_choice
from slopewise.support.notes import listing, quote


def number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _pairs(option: str, text: str) -> dict[str, str]:
    pairs = [
        item.rpartition("=") if option != "reference" else item.partition("=")
        for item in text.split(",")
    ]
    if not all(name and sign for name, sign, _ in pairs):
        raise InputError(
            f"--{option.replace('_', '-')} takes pairs such as a=1,b=2; not {quote(text)}."
        )
    return {name.strip(): value.strip() for name, _, value in pairs}


def python_options(options: dict[str, Any]) -> dict[str, Any]:
    """From the command line's text to the arguments of ``slopewise.fit``."""
    for name in ("alpha", "threshold"):
        if name in options:
            options[name] = number_or_word(options[name])
    if "reference" in options:
        options["reference"] = _pairs("reference", options["reference"])
    for name in ("class_weight", "penalty_factor"):
        if options.get(name, "balanced") != "balanced":
            options[name] = {
                key: number_or_word(value) for key, value in _pairs(name, options[name]).items()
            }
    earlier = options.pop("start") if _starts_from_model(options) else None
    descent = {
        name: options.pop(name)
        for name in GradientDescent.__dataclass_fields__
        if name != "seed" and name in options
    }
    check_choice("--solver", options.get("solver", "auto"), ("auto", "descent"))
    if options.get("solver") == "descent":
        options["solver"] = GradientDescent(**descent, seed=options.get("seed", 0))
    elif descent:
        flags = listing(f"--{name.replace('_', '-')}" for name in descent)
        raise InputError(f"{flags} only applies to gradient descent. Add --solver descent.")
    return options | {"start": earlier}


def _starts_from_model(options: dict[str, Any]) -> bool:
    return options.get("start", "zeros") not in ("zeros", "random")
