"""What the rows' weights stand for. It is decided on all the rows, and holds in every fold.

Surveys round their weights, and taken for counts those make false findings. So whole weights are
counts only where they look like counts.
"""

import re
from typing import NamedTuple

from slopewise.data.dataset import Dataset
from slopewise.fitting.settings import Settings
from slopewise.support.notes import Note

_FEW_REPEATS = 5  # of the average row
_CROWD = 20
_SMALL_TABLE = 50  # rows
_COUNTS_NAME = re.compile(r"(n|num)?[\W_]*(n|obs|cases|counts?|copies|freq(uency)?|repeats|times)")
_SURVEY_NAME = re.compile(
    r"(survey|svy|sampl|design|final|post.?strat|person|household|hh).*w(eigh|g)?t"
    r"|w(eigh|g)?t.*(survey|svy|sampl|design|fin)|^(p|pw|ip|ipt)_?w(eight|gt|t)?s?$|^wtss"
)
_SAMPLING = Note(
    "inference",
    "The weights are taken as sampling weights, by their size or their name. If they are counts "
    'of repeated rows, these errors are too large: pass weight_kind="counts".',
)
_REPEATS = Note(
    "inference",
    "The weights are taken as counts of repeated rows. If they are sampling "
    'weights, these errors are too small: pass weight_kind="sampling".',
)


class WeightMeaning(NamedTuple):
    kind: str  # "counts", "precision" or "sampling", for the errors and the folds
    are_repeats: bool  # whether they add to the evidence against a penalty
    may_be_copies: bool = True  # whether rows that chance cannot have repeated count only once
    may_be_dealt: bool = False  # whether one row's weight may be shared out among the folds
    note: Note | None = None  # where it is a guess that the user should know of

    @property
    def are_counts(self) -> bool:
        return self.kind == "counts"


def weight_meaning(dataset: Dataset, settings: Settings) -> WeightMeaning:
    dataset, said = dataset.whole, settings.weight_kind
    family, is_unweighted = dataset.target.family, dataset.weights == "none"
    usual = family.response.weight_kind
    if said:
        is_counted = said == "counts"
        return WeightMeaning(
            said, is_counted or is_unweighted, may_be_copies=not is_counted, may_be_dealt=is_counted
        )
    if is_unweighted:
        return WeightMeaning(usual, True)
    if dataset.weights == "fractional":
        return WeightMeaning("sampling" if usual == "counts" else usual, False)
    if usual == "precision":
        return _counts_or_precisions(dataset, settings)
    if settings.errors == "classic":  # these are ``glm``'s
        return WeightMeaning(usual, True, may_be_dealt=is_frequency_table(dataset))
    # The weight of a rate or a share is its denominator: the row was still seen only once.
    if not family.classifies and dataset.has_ratios:
        return (
            _precisions(dataset) if family.checks_dispersion else WeightMeaning("sampling", False)
        )
    return _counts_or_sampling(dataset)


def _precisions(dataset: Dataset) -> WeightMeaning:
    """Small ones may stand for repeats all the same."""
    return WeightMeaning("precision", dataset.weight_tally.mean < _CROWD)


def _counts_or_precisions(dataset: Dataset, settings: Settings) -> WeightMeaning:
    tally = dataset.weight_tally
    if tally.total == tally.rows or not is_frequency_table(dataset):
        return _precisions(dataset)
    kind = "precision" if settings.errors == "classic" else "counts"  # the former are ``lm``'s
    return WeightMeaning(kind, True, may_be_dealt=True)


def _counts_or_sampling(dataset: Dataset) -> WeightMeaning:
    tally = dataset.weight_tally
    if tally.total == tally.rows or is_frequency_table(dataset):
        return WeightMeaning("counts", True, may_be_dealt=True)
    # Repeats come in twos before they come in tens, unlike the weights of one-in-ten controls.
    are_few = tally.mean < _FEW_REPEATS and tally.twos > 0
    # That is only a guess, and a row that was seen once would give itself away across the folds.
    if are_few and not _SURVEY_NAME.search(_name(dataset)):
        return WeightMeaning("counts", True, note=_REPEATS)
    return WeightMeaning("sampling", are_few, note=_SAMPLING)


def _name(dataset: Dataset) -> str:
    return (dataset.schema.weights or "").strip().casefold()


def is_frequency_table(dataset: Dataset) -> bool:
    """Whether each row stands for all the cases with its values and its outcome."""
    response, rows = dataset.target.family.response, dataset.weight_tally.rows
    if response.weight_kind == "precision":
        # Measurements seldom recur, which is quicker to see than how alike the rows are.
        if dataset.outcomes > rows / 2:
            return False
        may_be_small = (
            bool(_COUNTS_NAME.fullmatch(_name(dataset))) and not dataset.likeness.repeated
        )
    else:
        may_be_small = response.can_separate
    alike = dataset.likeness
    return alike.is_even or (rows <= _SMALL_TABLE and may_be_small and alike.is_mixed)
