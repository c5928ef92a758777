"""What ``help`` says of an estimator's parameters."""

import inspect
import textwrap

from slopewise.options import OPTIONS, Option

_FITTED = """\
A fitted model has ``coef_``, ``intercept_`` and ``terms_``. ``result_`` has the solver's
``history`` of costs, the ``notes``, and for a descent ``coef_history`` and ``intercept_history``.
``summary()`` and ``report()`` show it, and ``save(path)`` keeps it."""


def _meaning(option: Option) -> str:
    words = ", ".join(f'"{word}"' for word in option.values.words if word)
    text = option.as_parameter or option.help
    return f"{option.name}: {text}" + (f" It takes {words}." if words else "")


def document(estimator: type) -> None:
    """Add its parameters to a class's docstring."""
    options = [OPTIONS[name] for name in inspect.signature(estimator).parameters]
    lines = (textwrap.fill(_meaning(one), 88, subsequent_indent="    ") for one in options)
    parts = [inspect.getdoc(estimator) or "", "Parameters:\n" + "\n".join(lines), _FITTED]
    estimator.__doc__ = "\n\n".join(parts)
