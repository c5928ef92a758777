"""scikit-learn's metadata routing. Its classes are imported only once routing is used."""

import inspect
from typing import Any, Self

from slopewise.errors import InputError, InputTypeError
from slopewise.support.notes import unknown

Request = bool | str | None
_PREDICTING = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class Routing:
    def get_metadata_routing(self) -> Any:
        """Which of its keywords each method wants from a pipeline or a search."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if "_metadata_request" in vars(self):
            return get_routing_for_object(self._metadata_request)
        requests = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score", *_PREDICTING):
            for name in self._metadata(method):
                # Groups are most often meant for the splitter alone.
                alias = False if name == "groups" else None
                getattr(requests, method).add_request(param=name, alias=alias)
        return requests

    def _metadata(self, method: str) -> list[str]:
        if not hasattr(type(self), method):
            return []
        if method in _PREDICTING:
            return ["offset", "exposure"]
        parameters = inspect.signature(getattr(type(self), method)).parameters
        return [name for name in parameters if name not in ("self", "X", "y")]

    def _request(self, method: str, wanted: dict[str, Request]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise InputError(
                f"set_{method}_request needs metadata routing. Switch it on with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        requests, known = self.get_metadata_routing(), self._metadata(method)
        for name, alias in wanted.items():
            if name not in known:
                raise InputTypeError(str(unknown(f"keyword of {method} called", name, known)))
            if alias is not UNCHANGED:
                getattr(requests, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = requests  # the name that scikit-learn's clone copies
        return self

    def set_fit_request(self, **wanted: Request) -> Self:
        """For each keyword of ``fit``: whether to route it here, or the name that it comes by."""
        return self._request("fit", wanted)

    def set_partial_fit_request(self, **wanted: Request) -> Self:
        """As ``set_fit_request``, for ``partial_fit``."""
        return self._request("partial_fit", wanted)

    def set_score_request(self, **wanted: Request) -> Self:
        """As ``set_fit_request``, for ``score``."""
        return self._request("score", wanted)

    def set_predict_request(self, **wanted: Request) -> Self:
        """As ``set_fit_request``, for ``predict``."""
        return self._request("predict", wanted)


class ClassRouting(Routing):
    def set_predict_proba_request(self, **wanted: Request) -> Self:
        """As ``set_fit_request``, for ``predict_proba``."""
        return self._request("predict_proba", wanted)

    def set_predict_log_proba_request(self, **wanted: Request) -> Self:
        """As ``set_fit_request``, for ``predict_log_proba``."""
        return self._request("predict_log_proba", wanted)

    def set_decision_function_request(self, **wanted: Request) -> Self:
        """As ``set_fit_request``, for ``decision_function``."""
        return self._request("decision_function", wanted)
