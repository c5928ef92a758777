"""How databases print a label once they have given its column a type."""

import contextlib
import re
from collections.abc import Collection
from datetime import datetime

import numpy as np

_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d{1,2}):(\d\d)(?::(\d\d))?")
_CALENDAR = re.compile(r"(\d{1,4})([-/.])(\d{1,2})\2(\d{2,4})( .*)?")
_ORDERS = ("%d-%m-%Y", "%m-%d-%Y", "%Y-%m-%d", "%d-%m-%y", "%m-%d-%y")


def typed_forms(labels: Collection[str]) -> dict[str, list[str]]:
    """A column has one type, so forms exist only where all labels are of one kind."""
    for spell in (_single_precision, _clock, _moment):
        with contextlib.suppress(ValueError):
            return {label: spell(label) for label in labels}
    forms: dict[str, list[str]] = {}
    for order in _ORDERS:
        with contextlib.suppress(ValueError):
            found = {label: _moment(_reordered(label, order)) for label in labels}
            forms = {label: forms.get(label, []) + own for label, own in found.items()}
    return forms


def zoned_seconds(label: str) -> float | None:
    """Since 1970, if it is a moment with a zone: each connection prints that in its own."""
    try:
        moment = datetime.fromisoformat(label)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


def _single_precision(label: str) -> list[str]:
    with np.errstate(over="ignore"):
        single = np.float32(float(label))
    is_widened = float(str(single)) == float(label) != float(single)
    return [repr(float(single))] if is_widened else []


def _clock(label: str) -> list[str]:
    """A time of day, or a duration."""
    if not (found := _CLOCK.fullmatch(label)):
        raise ValueError(label)
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    rest = f":{minutes:02}:{seconds:02}"
    in_days = f"{days} {'day' if days == 1 else 'days'} {hours:02}{rest}".removesuffix(" 00:00:00")
    return [f"{24 * days + hours:02}{rest}", *([in_days] if days else [])]


def _moment(label: str) -> list[str]:
    moment = datetime.fromisoformat(label)
    if moment.tzinfo:
        return []
    text = str(moment).rstrip("0") if moment.microsecond else str(moment)
    return [text, text.removesuffix(" 00:00:00")]


def _reordered(label: str, order: str) -> str:
    if not (found := _CALENDAR.fullmatch(label)):
        raise ValueError(label)
    day = datetime.strptime("-".join(found.group(1, 3, 4)), order).date()
    return f"{day}{found[5] or ''}"
