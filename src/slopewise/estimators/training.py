"""From an estimator's parameters and arguments to what a fit takes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from slopewise.data import flat
from slopewise.data.arguments import Arguments, exposed
from slopewise.data.dataset import Opened
from slopewise.data.opening import open_data
from slopewise.data.options import Request, TableOptions
from slopewise.data.orders import to_order
from slopewise.errors import InputError
from slopewise.estimators.conventions import Parameters
from slopewise.families import Family
from slopewise.fitting.refusals import check_early
from slopewise.fitting.spec.spec import Spec
from slopewise.model.scoring.exposure import check_takes_exposure
from slopewise.options import taken_by
from slopewise.support.inputs import is_path


class Trainable(Parameters, ABC):
    link: str | None

    @abstractmethod
    def _family(self) -> str | Family | None:
        """None lets the number of classes choose."""

    def _unfitted_family(self, has_trials: bool = False) -> Family | None:
        trials = "trials" if has_trials else None
        return TableOptions(model=self._family(), link=self.link, trials=trials).family

    def _overlapping_columns(self, y: Any) -> dict[str, Any] | None:
        """Those of ``y``, if each gets a model of its own."""
        return None


def spec_of(estimator: Trainable) -> Spec:
    spec = Spec(**taken_by(Spec, estimator.get_params(deep=False)))
    # scikit-learn's own checks hand a list of splits to every estimator that has a cv.
    check_early(spec, {"cv": not isinstance(spec.cv, list) and repr(spec.cv) != repr(Spec.cv)})
    return spec


@contextmanager
def training_data(
    estimator: Trainable,
    X: Any,
    arguments: Arguments,
    **requested: Any,
) -> Iterator[tuple[Opened, Spec]]:
    """The data and the settings, as this estimator's ``fit`` would have them."""
    if is_path(X):
        raise InputError(
            "X must be an array or a dataframe. To fit a file, call slopewise.fit(path)."
        )
    estimator._table_only.check(X, arguments)
    spec, order = spec_of(estimator), getattr(estimator, "order", None)
    family = estimator._unfitted_family(arguments.trials is not None)
    columns = taken_by(TableOptions, estimator.get_params(deep=False))
    for name in ("order", "power", "quantile"):  # they are the family's, and the target's
        columns.pop(name, None)
    request = Request(
        table=TableOptions(**columns, model=family),
        positive=spec.positive,
        wants_statistics=spec.asks_for_statistics(arguments.clusters is not None),
        classes=None if order is None else to_order(order),
        **requested,
    )
    with open_data(flat.to_fit(X), request, arguments) as (opened,):
        yield _with_sorted_classes(opened), spec


def _with_sorted_classes(opened: Opened) -> Opened:
    """scikit-learn's metrics assume them. Only ordered classes come in any other order."""
    target = opened.dataset.target
    if not target.family.response.is_ordered or len(target.names) > 1:
        return opened
    dataset = replace(opened.dataset, target=replace(target, lists_sorted=True))
    return replace(opened, dataset=dataset)


def with_exposure(family: Family | None, X: Any, offset: Any, exposure: Any) -> Any:
    if exposure is None:
        return offset
    check_takes_exposure(family)
    return exposed(X, offset, exposure)
