"""Which notes are worries. Every kind of note is in one of these two lists."""

from slopewise.support.notes import Note

# Predictions, figures or conclusions may be wrong. The most serious come first.
WORRIES = (
    *("leak", "missing_code", "notation", "codes", "out_of_range", "convergence", "no_skill"),
    *("overfit", "new_levels", "separation", "curved", "smooth", "bad_rows", "unseen", "folds"),
    *("rare_class", "similar_levels", "overdispersion", "proportional_odds", "few_events"),
    *("boundary", "clusters", "serial", "collinearity", "inference"),
)
# These only say what was done, or what was found and dealt with.
REMARKS = (
    *("reading", "reading_choice", "model_choice", "dropped_rows", "left_out", "merged_levels"),
    *("missing", "outliers", "constant", "redundant", "shrunk", "flexible", "descent"),
    *("dispersion", "model_check", "rare_reference", "singular", "copies", "weights", "where"),
    "bound",
)


def sort_notes(notes: list[Note]) -> tuple[list[Note], list[Note]]:
    """The worries, and the rest."""
    worries = [note for note in notes if note.kind in WORRIES]
    worries.sort(key=lambda note: WORRIES.index(note.kind))
    return worries, [note for note in notes if note.kind not in WORRIES]
