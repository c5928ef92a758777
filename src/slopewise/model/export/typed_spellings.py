"""How databases print a label once they have given its column a type."""

import contextlib
import re
from collections.abc import Collection
from datetime import datetime

_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d{1,2}):(\d\d)(?::(\d\d))?")
_CALENDAR = re.compile(r"(\d{1,4})([-/.])(\d{1,2})\2(\d{2,4})( .*)?")
_ORDERS = ("%d-%m-%Y", "%m-%d-%Y", "%Y-%m-%d", "%d-%m-%y", "%m-%d-%y")


def typed_forms(labels: Collection[str]) -> dict[str, list[str]]:
    """A column has one type, so forms exist only where all labels are of one kind."""
    for spell in (_clock, _moment):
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


def lasting_seconds(label: str) -> int | None:
    """If it is a duration, or a time of day."""
    if not (found := _CLOCK.fullmatch(label)):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return 3600 * (24 * days + hours) + 60 * minutes + seconds


def _clock(label: str) -> list[str]:
    if (seconds := lasting_seconds(label)) is None:
        raise ValueError(label)
    return [f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"]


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
