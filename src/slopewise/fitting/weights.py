"""What the rows' weights stand for. It is decided on all the rows, and holds in every fold.

Surveys round their weights, and taken for counts those make every test significant. So whole
weights are counts only where they look like counts.
"""

from typing import NamedTuple

from slopewise.data.dataset import Dataset
from slopewise.fitting.settings import Settings
from slopewise.support.notes import Note

_FEW_REPEATS = 5  # of the average row; nobody rounds a survey's weights so coarsely
_CROWD = 20
_SMALL_TABLE = 50  # rows
_SAMPLING = Note(
    "inference",
    "The weights are taken as sampling weights: the rows are no frequency table, and the weights "
    'are no small numbers of repeats. If they are counts, pass weight_kind="counts".',
)
_REPEATS = Note(
    "inference",
    "The weights are taken as counts of repeated rows. If they are sampling weights, these errors "
    'are too small: pass weight_kind="sampling".',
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
    if usual == "counts" and settings.errors == "classic":  # these are ``glm``'s
        return WeightMeaning(usual, True, may_be_dealt=_is_frequency_table(dataset))
    # The weight of a rate or a share is its denominator: the row was still seen only once.
    is_ratio = usual == "counts" and not family.classifies and dataset.has_ratios
    if is_ratio and not family.checks_dispersion:
        return WeightMeaning("sampling", False)
    if is_ratio or usual == "precision":  # small ones may stand for repeats all the same
        return WeightMeaning("precision", dataset.weight_tally.mean < _CROWD)
    return _counts_or_sampling(dataset)


def _counts_or_sampling(dataset: Dataset) -> WeightMeaning:
    tally = dataset.weight_tally
    if tally.total == tally.rows or _is_frequency_table(dataset):
        return WeightMeaning("counts", True, may_be_dealt=True)
    # Repeats come in twos before they come in tens, unlike the weights of one-in-ten controls.
    # That is only a guess, and a row that was seen once would give itself away across the folds.
    if tally.mean < _FEW_REPEATS and tally.twos:
        return WeightMeaning("counts", True, note=_REPEATS)
    return WeightMeaning("sampling", False, note=_SAMPLING)


def _is_frequency_table(dataset: Dataset) -> bool:
    alike, is_discrete = dataset.likeness, dataset.target.family.response.can_separate
    is_small = dataset.weight_tally.rows <= _SMALL_TABLE
    return alike.is_even or (is_small and is_discrete and alike.is_mixed)
