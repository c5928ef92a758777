"""scikit-learn's conventions for parameters. scikit-learn itself is imported only if it asks."""

import inspect
import sys
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import NotFittedError
from slopewise.estimators.routing import Routing
from slopewise.estimators.table_options import TableOnly
from slopewise.support.translations import TRANSLATIONS, unknown_setting


@cache
def _not_fitted_for_sklearn() -> type[NotFittedError]:
    from sklearn.exceptions import NotFittedError as Theirs

    return type(
        "NotFittedError",
        (NotFittedError, Theirs),
        {"__reduce__": lambda e: (NotFittedError, e.args)},
    )


@dataclass(eq=False, repr=False)
class Parameters(Routing):
    """An estimator's parameters are its fields."""

    _table_only = TableOnly()

    def __new__(cls, *_: Any, **params: Any) -> Self:
        for name in params:
            if name in TRANSLATIONS and name not in inspect.signature(cls.__init__).parameters:
                raise unknown_setting("parameter", name, ())
        return super().__new__(cls)

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {one.name: one.default for one in fields(cls)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name. With ``deep``, a descent's are there as ``solver__epochs``
        and so on.
        """
        params = {name: getattr(self, name) for name in self._defaults()}
        if deep and isinstance(params["solver"], GradientDescent):
            params |= {f"solver__{name}": value for name, value in vars(params["solver"]).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """``solver__learning_rate`` and the like reach into a ``GradientDescent``."""
        for name, value in sorted(params.items(), key=lambda item: "__" in item[0]):
            if name not in self.get_params():
                raise unknown_setting("parameter", name, self.get_params())
            name, _, inner = name.partition("__")
            setattr(
                self,
                name,
                GradientDescent(**vars(getattr(self, name)) | {inner: value}) if inner else value,
            )
        return self

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        twin = type(self)(**clone(self.get_params(deep=False), safe=False))
        for name in vars(self).keys() & {"_metadata_request", "_table_only"}:
            setattr(twin, name, clone(vars(self)[name], safe=False))
        return twin

    def __repr__(self) -> str:
        changed = [
            f"{k}={v!r}"
            for k, v in self.get_params(False).items()
            if repr(v) != repr(self._defaults()[k])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _not_fitted(self) -> NotFittedError:
        error = _not_fitted_for_sklearn() if "sklearn" in sys.modules else NotFittedError
        return error(f"This {type(self).__name__} is not fitted yet. Call fit first.")
