"""From the options of ``slopewise.fit`` and of the command to a ``Spec``."""

from typing import Any

from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError
from slopewise.fitting.spec.folds import Folds
from slopewise.fitting.spec.spec import Spec
from slopewise.options import OF_FIT, OPTIONS, taken_by
from slopewise.options.conflicts import BY_NAME, FIRST_WEIGHTS, refuse
from slopewise.support.translations import unknown_setting


def spec_from(given: dict[str, Any]) -> Spec:
    """Every value is checked here, also those that are not the spec's."""
    if strange := [name for name in given if name not in OF_FIT]:
        raise unknown_setting("option", strange[0], sorted(OF_FIT))
    for name, value in given.items():
        OPTIONS[name].check(value)
    options = OF_FIT | given
    folds, split, seed = options["folds"], options["split"], options["seed"]
    if folds == 1:
        raise InputError("folds must be 2 or more, or 0 for no held-out figures.")
    cv = given.get("cv", folds or OF_FIT["cv"])
    asked = taken_by(Spec, given) | _descent(given)
    asked["cv"] = Folds(cv, split, seed) if isinstance(cv, int) else cv
    return Spec(**asked, held_out=Folds(folds, split, seed) if folds else None)


def _descent(given: dict[str, Any]) -> dict[str, Any]:
    """``solver="descent"`` and its options, as one object. A model to start from stays apart."""
    is_named, settings = given.get("solver") == "descent", taken_by(GradientDescent, given)
    start = settings.pop("start", None)
    are_weights = isinstance(start, tuple | list) or start in ("zeros", "random")
    refuse({BY_NAME: is_named, FIRST_WEIGHTS: are_weights} | dict.fromkeys(settings, True))
    if not is_named:
        return {}
    if are_weights:
        return {"solver": GradientDescent(**settings, start=start), "start": None}
    return {"solver": GradientDescent(**settings)}
