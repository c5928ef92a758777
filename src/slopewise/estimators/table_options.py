"""The options of ``slopewise.fit`` that an estimator's parameters cannot hold.

A model that had any is not fitted again, nor is its clone, as though it had none.
"""

from dataclasses import dataclass
from typing import Any, Self

from slopewise.data.arguments import Arguments
from slopewise.data.options import to_names
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.notes import listing

_PARAMETERS = ("target", "model", "link", "missing", "text", "absorb", "random")
_OF_FAMILY = ("power", "quantile")
_ARGUMENTS = {"exposure": "offset", "cluster": "clusters"}  # where ``fit`` has another name


@dataclass(frozen=True)
class TableOnly:
    names: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # that the model reads

    @classmethod
    def of(cls, model: Model) -> Self:
        schema, settings = model.schema, model.record.settings
        given: dict[str, Any] = dict.fromkeys(schema.options, True)
        given |= {name: getattr(schema, name) for name in ("formula", "missing_values")}
        given |= {name: settings.get(name) for name in ("drop_outliers", "margins", "profile")}
        given["tests"] = settings.get("tests") == "lr"
        held = (*_PARAMETERS, *_OF_FAMILY, *["order"] * model.target.family.response.is_ordered)
        names = tuple(name for name, value in given.items() if value and name not in held)
        return cls(names, tuple(model.design.inputs) if names else ())

    def check(self, X: Any, arguments: Arguments) -> None:
        lost = [name for name in self.names if not self._is_made_up_for(name, X, arguments)]
        if lost:
            raise InputError(
                f"This model came from sw.fit with {listing(lost)}, which a fit to X and y would "
                "lose. Call sw.fit again, or make a new estimator."
            )

    def _is_made_up_for(self, name: str, X: Any, arguments: Arguments) -> bool:
        if name in ("features", "ignore"):
            given = to_names(getattr(X, "column_names", getattr(X, "columns", ())))
            return bool(given) and set(given) <= set(self.columns)
        return getattr(arguments, _ARGUMENTS.get(name, name), None) is not None
