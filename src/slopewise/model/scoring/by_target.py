"""The columns of results of several 0/1 targets, each of which has a model of its own."""

from collections.abc import Sequence

from slopewise.model import Model
from slopewise.model.scoring.columns import Values, distinct


def by_target(models: Sequence[Model], each: Sequence[dict[str, Values]]) -> dict[str, Values]:
    """All predictions, then the probabilities of a 1, then whatever else ``each`` model gives."""
    predictions, probabilities, others = [], [], []
    for model, results in zip(models, each, strict=True):
        (target,), (of_zero, of_one) = model.target.names, model.target.probability_names
        for name, values in results.items():
            if name == "prediction":
                predictions.append((f"prediction_{target}", values))
            elif name.startswith(of_one):  # or an end of its interval
                probabilities.append((f"probability_{target}{name.removeprefix(of_one)}", values))
            elif not name.startswith(of_zero):
                others.append((f"{name}_{target}", values))
    return distinct(predictions + probabilities + others)
