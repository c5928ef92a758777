"""Every error and warning that slopewise raises."""

from typing import Any, NamedTuple


class Advice(NamedTuple):
    """A sentence that suggests other options. It is shown only where the fit would take them."""

    text: str
    options: dict[str, Any]
    otherwise: str = ""  # what is said where it would not


class SlopewiseError(Exception):
    """The base of all slopewise errors."""


class InputError(SlopewiseError, ValueError):
    """The data or an option cannot be used. The message gives the cause and the cure."""

    def __init__(
        self,
        message: str,
        *,
        column: str | None = None,
        place: str | None = None,
        advice: tuple[Advice, ...] = (),
    ):
        super().__init__(message)
        self.column = column
        self.place = place  # such as "line 12"
        self.advice = advice  # not yet in the message


class InputTypeError(InputError, TypeError):
    """The data is of a type that cannot be read as numbers."""


class OptionConflict(InputError):
    """Options that the table in ``options/conflicts.py`` refuses together."""


class AmbiguityError(InputError):
    """A value can be read in two ways, and the rows seen so far do not say which."""


class SeparationError(InputError):
    """No finite estimate exists, and the settings rule out a penalty."""


class DivergenceError(InputError):
    """Gradient descent moved away from the minimum."""


class ModelFileError(InputError):
    """A file is not a model that this version can open."""


class UnavailableError(InputError, AttributeError):
    """This model does not have the attribute that was asked for."""


class NotFittedError(SlopewiseError, ValueError, AttributeError):
    """An estimator was used before ``fit``."""


class SlopewiseWarning(UserWarning):
    """The result stands, but may not be what was meant."""


class ConvergenceWarning(SlopewiseWarning):
    """A fit stopped short of the optimum."""
