"""What ``help`` says of an estimator's parameters."""

import inspect
import textwrap

_MEANINGS = {
    "alpha": 'The penalty. "auto" is none, unless the data cannot carry that; or a number; or '
    '"cv" to choose one by cross-validation.',
    "l1_ratio": "0 is ridge, 1 lasso, and between them elastic net.",
    "scale": 'The data that the penalty and descent see: "standard", "minmax" or "none". "auto" '
    'is "standard", but leaves sparse columns as they are. Results are in the data\'s units.',
    "fit_intercept": "Whether to fit an intercept.",
    "flexible": "Learn a curve for each number, and the pairs of columns that matter.",
    "solver": '"auto" is the exact solver; or a GradientDescent.',
    "warm_start": "Start each fit from the last one's weights.",
    "penalty_factor": "A number for each term, or a dict by column or term; 0 frees one.",
    "cv": "For tuning: a number of folds, Folds, a scikit-learn splitter, or pairs of rows.",
    "cv_rule": '"best", or "1se" for the strongest penalty within a standard error of it.',
    "scoring": 'The figure that alpha="cv" tunes, by scikit-learn\'s name; the loss unless given.',
    "errors": 'Standard errors: "auto", "classic", "quasi", "hc0" to "hc3", "cr2", "hac" or None.',
    "level": "Of intervals.",
    "weight_kind": 'What sample weights are: "counts", "precision" or "sampling".',
    "missing": 'For a dataframe with gaps: "auto", "impute", "drop" or "error".',
    "text": "Columns of a dataframe to read as words, besides those of prose.",
    "absorb": "Columns of a dataframe whose levels each get an effect, and are not listed.",
    "device": 'Where to compute, such as "cuda".',
    "class_weight": '"balanced", or a dict by class.',
    "positive": "Of two classes, the one that the summary and the threshold refer to.",
    "threshold": 'For two classes: a probability, or "f1", "youden" or "accuracy" to tune it.',
    "firth": "Firth's method, for two classes.",
    "power": "Between 1 and 2.",
    "order": "The classes, from the lowest.",
    "family": "A registered family, or its name.",
}
_FITTED = """\
A fitted model has ``coef_``, ``intercept_`` and ``terms_``. ``result_`` has the solver's
``history`` of costs, the ``notes``, and for a descent ``coef_history`` and ``intercept_history``.
``summary()`` and ``report()`` show it, and ``save(path)`` keeps it."""


def document(estimator: type) -> None:
    """Add its parameters to a class's docstring."""
    names = [name for name in inspect.signature(estimator).parameters if name in _MEANINGS]
    lines = (textwrap.fill(f"{x}: {_MEANINGS[x]}", 88, subsequent_indent="    ") for x in names)
    parts = [inspect.getdoc(estimator) or "", "Parameters:\n" + "\n".join(lines), _FITTED]
    estimator.__doc__ = "\n\n".join(parts)
