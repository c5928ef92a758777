"""Rows whose prediction the training data cannot tell.

A redundant or constant term was left out because another choice of coefficients fits the training
rows equally well. Those choices disagree on a row that breaks the tie, such as a combination of
levels that no training row had.
"""

from typing import NamedTuple

import numpy as np

from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.numerics import hashing

_OF_SPREAD, _OF_SIZE = 1e-5, 1e-6  # what rounding may leave of a tie, in float32 too


class Ties(NamedTuple):
    """A change of the coefficients that moves no training row's score by more than 1."""

    level: Array
    coef: Array
    terms: tuple[str, ...]


def ties_of(model: Model) -> Ties | None:
    """All ties are mixed into one change, so that checking a row is one more sum."""
    record, design = model.record, model.design
    constant = np.array(record.status.get("constant", []), int)
    information = record.statistics.information if record.statistics else None
    aliases = None if information is None or information.absorbed else information.aliases
    if record.penalised or not (len(constant) or aliases is not None):
        return None
    rounding = _OF_SPREAD * model.deviation + _OF_SIZE * np.abs(model.mean)
    aliases = np.zeros((0, 1 + design.size)) if aliases is None else aliases
    mixture = 1 + hashing.mixed(np.arange(len(constant) + len(aliases))) / 2.0**64
    mixture /= mixture.sum()
    change = (mixture[len(constant) :] / (np.abs(aliases[:, 1:]) @ rounding)) @ aliases
    own = mixture[: len(constant)] / np.maximum(rounding[constant], 1e-12)
    change[1 + constant] += own
    change[0] += own @ (model.centre - model.mean)[constant]
    tied = np.sort([*constant, *record.status.get("redundant", [])]).astype(int)
    names = tuple(map(design.slot_name, design.coef_slots[tied[:5]].tolist()))
    return Ties(change[:1], change[None, 1:], names)
