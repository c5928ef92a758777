"""What scikit-learn's parameters are called here."""

from collections.abc import Iterable

from slopewise.errors import InputError, InputTypeError
from slopewise.support.notes import quote, unknown

_EXACT = "The exact solver always runs to the optimum, so leave it out."
_DESCENT = "It belongs to gradient descent: solver=GradientDescent"
_NOT_NEEDED = "It has no part to play here, so leave it out."
_TUNED = 'alpha="cv" chooses the strength, on a grid of its own.'
TRANSLATIONS = {
    "C": 'For scikit-learn\'s C with n rows, pass alpha=1 / (C * n) and scale="none". Or let '
    'alpha="cv" choose the strength.',
    "penalty": 'alpha is the strength: a number, "cv", or 0 for no penalty. l1_ratio is the kind: '
    '0 for "l2", 1 for "l1", and between them for "elasticnet".',
    "max_iter": f"{_EXACT} Gradient descent takes solver=GradientDescent(epochs=...).",
    "tol": _EXACT,
    "random_state": "The same data always gives the same fit, so leave it out. Folds and "
    "shuffling take a seed: seed=... in slopewise.fit, cv=Folds(seed=...) or "
    "solver=GradientDescent(seed=...).",
    "n_jobs": "A fit uses every core by itself, so leave it out.",
    "multi_class": "More than two classes get a softmax, so leave it out. For one model for each "
    "class, wrap the estimator in scikit-learn's OneVsRestClassifier.",
    "normalize": 'A penalty already sees standardised columns; scale="none" turns that off.',
    "verbose": "summary() and result_ tell how the fit went. Gradient descent takes "
    "solver=GradientDescent(print_every=...).",
    "loss": "The model decides the loss: LinearRegression, HuberRegression, LogisticRegression "
    "and so on, or model=... in slopewise.fit.",
    "eta0": f"{_DESCENT}(learning_rate=...).",
    **dict.fromkeys(["Cs", "alphas", "n_alphas"], _TUNED),
    **dict.fromkeys(["copy_X", "dual", "intercept_scaling", "precompute"], _NOT_NEEDED),
    **{name: f"{_DESCENT}({name}=...)." for name in ("learning_rate", "epochs", "batch_size")},
}


def unknown_setting(noun: str, name: str, known: Iterable[str]) -> InputError:
    """``unknown``, with the translation if the name is one of scikit-learn's."""
    if (advice := TRANSLATIONS.get(name.lstrip("-").replace("-", "_"))) is None:
        return unknown(noun, name, known)
    return InputTypeError(f"There is no {noun} {quote(name)}. {advice}")
