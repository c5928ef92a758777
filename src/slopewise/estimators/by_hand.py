"""The course's three functions, for working a model out by hand."""

from typing import Any

import numpy as np
import scipy

from slopewise.data.arguments import to_labels
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.checks import check_whole, is_number
from slopewise.support.inputs import to_numbers
from slopewise.support.notes import listing, quote


def sigmoid(z: Any) -> Any:
    """``1 / (1 + exp(-z))`` of a number, or of each in an array. It never overflows.

    >>> print(sigmoid([-1000, 0, 2]).round(3))
    [0.    0.5   0.881]
    """
    return scipy.special.expit(to_numbers(z, "z").astype(np.float64))


def softmax(scores: Any) -> Array:
    """Probabilities that add up to 1, from one logit for each class. A matrix has a row of logits
    for each row of data. It never overflows.

    >>> print(softmax([2.0, 1.0, 0.1]).round(3))
    [0.659 0.242 0.099]
    """
    logits = to_numbers(scores, "scores").astype(np.float64)
    if not logits.ndim or not logits.shape[-1]:
        raise InputError("softmax needs a list of logits, one for each class, or rows of them.")
    return scipy.special.softmax(logits, axis=-1)


def one_hot(labels: Any, classes: Any = None) -> Array:
    """A row for each label, with a 1 in its class's column and 0 in the others.

    ``classes`` lists the columns' classes, or is their number if the labels count from 0. Without
    it they are the distinct labels, sorted, as in a model's ``classes_``.

    >>> print(one_hot([2, 0], 3))
    [[0. 0. 1.]
     [1. 0. 0.]]
    """
    given = np.atleast_1d(np.asarray(labels, dtype=object))
    if given.shape[1:] not in ((), (1,)):
        raise InputError(f"labels must have one for each row, not the shape {given.shape}.")
    own = to_labels(given.ravel(), len(given))
    if is_number(classes):
        check_whole("classes", classes, least=1)
        classes = range(classes)
    listed = np.unique(own).tolist() if classes is None else np.asarray(classes).tolist()
    if np.ndim(listed) != 1 or len(set(listed)) < len(listed):
        raise InputError("classes must be a number, or a list that has each class once.")
    places = {label: at for at, label in enumerate(listed)}
    found = np.array([places.get(label, -1) for label in own.tolist()], int)
    if (found < 0).any():
        strange = quote(own[np.argmin(found)])
        raise InputError(
            f"The label {strange} is not among the classes, {listing(map(quote, listed))}."
        )
    return (found[:, None] == np.arange(len(listed))).astype(np.float64)
