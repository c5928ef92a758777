"""A fit that only the range of the mean holds back, as under the identity link of counts."""

from functools import partial

import numpy as np

from slopewise.families.fitted_rows import Rows
from slopewise.families.links import Bounded
from slopewise.fitting.estimation.fit import Fit
from slopewise.inference.row_sums import fitted_rows
from slopewise.support.notes import Note, count


def edge_notes(found: Fit) -> list[Note]:
    link = found.objective.family.link
    if not isinstance(link, Bounded):
        return []
    if not (rows := fitted_rows(found.objective, found.coef).total(partial(_on_edge, link))):
        return []
    means = "a probability of 0 or 1" if link.is_probability else "a mean of 0"
    message = (
        f"The estimate is on the edge of what the {link.name} link allows: it gives "
        f"{count(rows, 'row')} {means}. Standard errors and tests assume otherwise, so they are "
        f"unreliable. The {found.objective.family.distribution.link.name} link has no edge."
    )
    return [Note("boundary", message, rows=rows)]


def _on_edge(link: Bounded, rows: Rows) -> int:
    return int(np.count_nonzero(link.is_on_edge(rows.scores)))
