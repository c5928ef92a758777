"""Encoded rows, measured and checked, from which objectives are made."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.engine.blocks import Block, DenseRows, Moments, measure
from slopewise.engine.blocks.device import DeviceRows
from slopewise.engine.constraints import Constraints
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.objective.objective import COSTLY_HESSIAN
from slopewise.engine.penalty import Penalty, PenaltyBlock
from slopewise.engine.solvers.choose import LARGEST_HESSIAN
from slopewise.engine.sources import MemorySource, Shape, Source
from slopewise.engine.sources.tiled import for_outputs
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.families.target import find_class
from slopewise.fitting.estimation.auxiliary import first_guess
from slopewise.fitting.estimation.precedence import ranks_of
from slopewise.fitting.rows.weights import kind_for_errors, weight_kind
from slopewise.fitting.shapes.groups import Groups
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.spec.state import FRESH, State
from slopewise.inference.covariance.smooths import smooth_slots
from slopewise.options.conflicts import DENSE_IN_MEMORY, GPU, refuse
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number
from slopewise.support.devices import Device
from slopewise.support.inputs import is_sparse, to_numbers
from slopewise.support.notes import count, listing, quote, unknown
from slopewise.terms.designs.bad_values import describe_bad_value
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign

WEAK_RIDGE = 0.25  # over the rows: a normal prior of standard deviation 2 on a scaled coefficient
_FITS_FOR_SMOOTHS = 3
_MANY_SCORES = 250_000  # rows by classes
_FITS_FOR_CLASSES = 4  # where their Hessian is costly, passes come by the hundred


class Problem:
    def __init__(
        self, dataset: Dataset, design: Design, source: Source, spec: Spec, state: State = FRESH
    ) -> None:
        self.design, self.target, self.spec = design, dataset.target, spec
        self.dataset, self.state = dataset, state
        target, self.weight_kind = dataset.target, kind_for_errors(dataset, spec)
        cure = "Use fewer classes, columns or levels."
        limits.check("parameters", design.slots * target.family.outputs, limits.PARAMETERS, cure)
        self.class_weights, self.total_weight = self._class_weights(source)
        if self.class_weights is not None:
            source = source.map(partial(weigh_classes, factors=self.class_weights))
        self.raw_source = source = for_outputs(source, target.family.outputs)
        with np.errstate(invalid="ignore", over="ignore"):
            self.moments: Moments = source.reduce(partial(measure, family=target.family))
        self._check()
        moments = self.moments
        self.total_weight = self.total_weight or moments.weight
        self.has_coef = np.zeros(design.slots, dtype=bool)
        self.has_coef[design.coef_slots] = True
        # Without an intercept, a constant column can stand in for one.
        size = (
            moments.deviation if spec.fit_intercept else np.hypot(moments.deviation, moments.mean)
        )
        self.free: Array = self.has_coef & (size > 0)
        self.free[0] = spec.fit_intercept
        spread: Array = np.where(moments.deviation > 0, moments.deviation, np.abs(moments.mean))
        self.spread: Array = np.where(spread > 0, spread, 1)
        self.centre = moments.centre if spec.fit_intercept else None
        self.source = source.map(partial(Block.centred, centre=self.centre))
        shape = source.shape
        if isinstance(source, MemorySource) and not (shape.is_compiled or shape.is_large):
            self.source = self.source.map(_resident)

    @classmethod
    def of(
        cls, dataset: Dataset, spec: Spec, design: Design | None = None, state: State = FRESH
    ) -> "Problem":
        """The ``design`` is learned from these rows, unless it is given."""
        design = design or dataset.learn_design(spec.fit_intercept)
        source = _source(dataset, design)
        if spec.device not in (None, "cpu"):
            is_dense = getattr(design, "lifted", None) is None
            refuse({GPU: True, DENSE_IN_MEMORY: is_dense and isinstance(source, MemorySource)})
            source = source.map(partial(_move, device=Device.named(str(spec.device))))
        problem = cls(dataset, design, source, spec, state)
        problem.check_classes()
        return problem

    def _class_weights(self, source: Source) -> tuple[Array | None, float]:
        wanted, classes = self.spec.class_weight, self.target.coded
        if wanted is None:
            return None, 0.0
        totals = source.reduce(lambda block: np.bincount(block.target, block.weights, len(classes)))
        if not isinstance(wanted, Mapping):
            return totals.sum() / (
                len(classes) * np.where(totals > 0, totals, np.inf)
            ), totals.sum()
        factors = np.ones(len(classes))
        for label, factor in wanted.items():
            check_number(f"The weight of class {quote(label)}", factor, above=0)
            factors[find_class(classes, label)] = factor
        return factors, totals.sum()

    def _check(self) -> None:
        moments = self.moments
        if not moments.rows:
            raise InputError("There are no rows to fit: every weight is zero.")
        sums = (moments.dense_squares, moments.scattered_sums[1], moments.low, moments.high)
        bounds = (np.inf, limits.LARGEST_VALUE**2, limits.LARGEST_VALUE, limits.LARGEST_VALUE)
        if not all(
            (np.abs(values) < bound).all() for values, bound in zip(sums, bounds, strict=True)
        ):
            raise describe_bad_value(self.raw_source, self.design)
        width = moments.high - moments.low
        if (tiny := np.flatnonzero((width > 0) & (width < limits.SMALLEST_SPREAD))).size:
            name = quote(self.design.slot_name(1 + tiny[0]))
            raise InputError(
                f"Column {name} varies by less than {limits.SMALLEST_SPREAD:g}. Rescale it."
            )

    def check_classes(self) -> None:
        moments, target = self.moments, self.target
        if target.classifies and not moments.target_sums.all():
            absent = [
                c for c, total in zip(target.coded, moments.target_sums, strict=True) if not total
            ]
            raise InputError(f"There are no rows to fit of class {listing(absent)}.")
        means = moments.target_sums[None] / moments.weight
        response = target.family.started(means[0]).response
        if response.end_names is not None and not target.classifies:
            for name, is_at_end in zip(response.end_names, response.ends(means), strict=True):
                if is_at_end.all():
                    raise InputError(f"The target {quote(target.names[0])} has only {name}.")

    @cached_property
    def ranges(self) -> tuple[Array, Array]:
        """The least and greatest value of every slot."""
        low, high = np.zeros((2, self.design.slots))
        low[self.moments.dense], high[self.moments.dense] = self.moments.low, self.moments.high
        if self.moments.scattered_sums.size and not self.design.indicators.any():
            extremes = np.array(self.raw_source.reduce(_scattered_extremes))
            scattered = slice(self.moments.dense.stop, None)
            low[scattered], high[scattered] = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
        return low, high

    @property
    def is_sparse(self) -> bool:
        """Whether the rows came as a sparse matrix, whose columns have one natural scale."""
        return isinstance(self.design, MatrixDesign) and self.design.lifted is not None

    def units(self, scale: str) -> Array:
        """What each slot is divided by, for the penalty and for gradient descent."""
        if scale == "none" or (scale == "auto" and self.is_sparse):
            return np.ones(self.design.slots)
        units = self.spread
        if scale == "minmax":
            low, high = self.ranges
            units = np.where(self.moments.deviation > 0, high - low, units)
        return np.where(self.design.indicators | (units == 0), 1, units)

    @cached_property
    def factors(self) -> Array:
        """The share of ``alpha`` that each slot bears."""
        bears = self.free & self.has_coef
        for slots in smooth_slots(self.design).values():
            bears[slots[1:]] = False
        for one in self.design.placed if self.spec.absorb else ():
            bears[one.slots] &= one.term.name not in self.spec.absorb
        given, terms = self.spec.penalty_factor, len(self.design.coef_slots)
        if given is None:
            return bears
        factors = np.ones(terms)
        if isinstance(given, Mapping):
            places: dict[str, int | range] = {
                name: at for at, name in enumerate(self.design.coef_names)
            }
            places |= {group.name: group.coefs for group in self.design.groups}
            for name, factor in given.items():
                if name not in places:
                    raise unknown("column or term", name, places)
                check_number(f"The penalty factor of {quote(name)}", factor, least=0)
                factors[places[name]] = factor
        else:
            factors = to_numbers(given, "penalty_factor")
            if factors.shape != (terms,) or not (np.isfinite(factors) & (factors >= 0)).all():
                raise InputError(f"penalty_factor must be {count(terms, 'number')}, none negative.")
        shares = np.zeros(self.design.slots)
        shares[self.design.coef_slots] = factors
        return shares * bears

    def penalty(self, alpha: float) -> Penalty:
        if not alpha:
            return Penalty.none(self.design.slots)
        units = self.units(self.spec.scale)
        factors, blocks = self.factors * 1.0, []
        for slots, matrices in self.design.penalties:  # these stand in for the term's diagonal
            strength, factors[slots] = alpha * factors[slots].max(initial=0), 0
            blocks += [PenaltyBlock(slots, strength * matrix) for matrix in matrices]
        penalty = Penalty.elastic_net(alpha, self.spec.l1_ratio, units, factors)
        penalty = replace(penalty, blocks=tuple(blocks))
        return self.groups.applied(penalty, units) if self.spec.group_lasso else penalty

    @cached_property
    def groups(self) -> Groups:
        is_standardised = self.spec.scale in ("auto", "standard")
        source = self.source if is_standardised else None
        return Groups(self.design, source, self.target.family.outputs, self.spec.fit_intercept)

    @cached_property
    def constraints(self) -> Constraints | None:
        if not self.spec.is_constrained:
            return None
        from slopewise.fitting.shapes.conditions import constraints_of  # it loads SciPy's sparse

        return constraints_of(self.dataset, self.design, self.spec)

    @property
    def is_weighted(self) -> bool:
        return self.moments.weight != self.moments.rows or self.moments.least_weight != 1

    @property
    def is_reweighted(self) -> bool:
        """Whether the weights are ones that no likelihood holds for."""
        return self.class_weights is not None or self.weight_kind == "sampling"

    @property
    def independent_rows(self) -> float:
        """The ``n`` of the statistics: the rows, or their repeats where weights are counts."""
        return self._repeats if self.weight_kind == "counts" else self.moments.rows

    @property
    def has_denominators(self) -> bool:
        """A rate's or a share's precision is its denominator, whose scale matters."""
        return self.weight_kind == "precision" and self.target.family.checks_dispersion

    @property
    def mean_trials(self) -> float:
        """Of an independent row. A denominator counts too."""
        return self.total_weight / (self.moments.rows if self.has_denominators else self._repeats)

    @cached_property
    def _repeats(self) -> float:
        if not self.target.family.response.has_trials:
            return self.total_weight
        return self.raw_source.reduce(
            partial(Block.weight_without_trials, family=self.target.family)
        )

    @cached_property
    def observations(self) -> float:
        """How many rows' worth of evidence there is, against which a penalty is weighed.

        That is Kish's effective size, which uneven weights lessen. Copies count once.
        """
        kind, moments = weight_kind(self.dataset, self.spec), self.moments
        if kind == "precision":
            rows = moments.rows * self.total_weight / self._repeats
        elif self.class_weights is None and kind != "sampling":
            rows = self.total_weight
        else:
            of_block = partial(_squares, self.target.family, kind == "counts", self.class_weights)
            rows = moments.weight**2 / self.raw_source.total(of_block)
        return rows / copies.design_effect if (copies := self.dataset.copies) else rows

    @property
    def distinct_rows(self) -> float:
        """Without copies."""
        rows = self._repeats if self.dataset.are_counts else self.moments.rows
        return round(rows * copies.share) if (copies := self.dataset.copies) else rows

    @property
    def weak_alpha(self) -> float:
        return WEAK_RIDGE / self.observations

    @cached_property
    def family(self) -> Family:
        """The target's, with the values that its own parameters start from."""
        family = self.target.family
        if not family.has_auxiliary:
            return family.started(self.moments.target_sums / self.moments.weight)
        return first_guess(self.objective(Penalty.none(self.design.slots), family))

    def objective(self, penalty: Penalty, family: Family | None = None) -> Objective:
        shift = self.moments.shift if self.spec.fit_intercept else None
        basis = Basis.of(self.free, self.spread, shift)
        family, ranks = family or self.family, ranks_of(self.design, self.dataset.plan)
        return Objective(self.source, family, self.moments, basis, penalty, ranks=ranks)


def _source(dataset: Dataset, design: Design) -> Source:
    usual = Shape.COMPILED_FROM if dataset.compiled_from is None else dataset.compiled_from
    if (work := _relative_work(dataset, design)) > 1:
        dataset = replace(dataset, compiled_from=usual // work)
    if (chunk := dataset.chunk) is not None and chunk.on_device is not None:
        there = replace(chunk, matrix=chunk.on_device.values)
        dataset = replace(dataset, store=replace(dataset.store, handles=[there]))
    return dataset.source(design)


def _relative_work(dataset: Dataset, design: Design) -> int:
    """For each entry, beside a plain fit's. The more it is, the sooner kernels pay."""
    if smooth_slots(design) and not dataset.target.family.is_quadratic:
        return _FITS_FOR_SMOOTHS
    outputs = dataset.target.family.outputs
    is_large = dataset.rows * outputs >= _MANY_SCORES and design.slots * outputs > COSTLY_HESSIAN
    if dataset.target.family.has_free_shift and is_large:
        return _FITS_FOR_CLASSES * outputs
    matrix = None if dataset.chunk is None else dataset.chunk.matrix
    if matrix is not None and is_sparse(matrix) and design.slots <= LARGEST_HESSIAN:
        return int(matrix.nnz // (2 * dataset.rows))  # a Hessian takes each pair of a row's entries
    return 1


def _squares(family: Family, are_counts: bool, factors: Array | None, block: Block) -> float:
    """Of the weight of each single observation: a trial, or one of a count's repeats."""
    if not are_counts:
        return float(block.weights @ (block.weights / family.response.trials(block.target)))
    assert factors is not None
    return float(block.weights @ factors[block.target])


def _resident(block: Block) -> Block:
    """NumPy would otherwise centre the rows anew in every product."""
    is_plain = type(block.dense) is DenseRows
    return replace(block, dense=replace(block.dense, resident=True)) if is_plain else block


def with_device_copy(dataset: Dataset, spec: Spec) -> Dataset:
    """A plain matrix goes over once. A table is encoded anew for each fold, and so moved anew."""
    chunk = dataset.chunk
    if spec.device in (None, "cpu") or chunk is None or not isinstance(chunk.matrix, np.ndarray):
        return dataset
    there = replace(chunk, on_device=DeviceRows(Device.named(str(spec.device)).put(chunk.matrix)))
    return replace(dataset, store=replace(dataset.store, handles=[there]))


def _move(block: Block, device: Device) -> Block:
    if isinstance(block.dense, DeviceRows) and block.dense.device == device:
        return block
    return replace(block, dense=DeviceRows(device.put(block.dense.take(slice(None)))))


def weigh_classes(block: Block, factors: Array) -> Block:
    return block.weighted(block.weights * factors[block.target])


def _scattered_extremes(block: Block) -> list[Array]:
    rows = block.with_weight().scattered
    assert rows is not None
    return (
        [np.array([rows.matrix.min(axis=0).toarray(), rows.matrix.max(axis=0).toarray()])]
        if len(rows)
        else []
    )
