"""What a column's name says of its whole numbers."""

import re

_ID_WORDS = {"id", "uid", "uuid", "guid", "번호"}
_SERIAL_WORDS = {"no", "nr", "number", "index", "idx", "row", "rownames", "obs"}
_SERIAL_WORDS |= {"순번", "연번"}
# A count from 1 under one of these names is a trend, not a row number.
_TREND_WORDS = {"t", "x", "time", "day", "week", "month", "quarter", "year", "period"}
_TREND_WORDS |= {"age", "step"}
_SCALE_WORDS = _TREND_WORDS - {"x"} | {"years", "days", "hour", "minute", "count", "n", "num"}
_CODE = re.compile(r"(zip|post|postal)?code|zip|plz|fips|sku|.*코드|우편번호")
_MEASURE_WORDS = {"of", "per", "in", "by", "n", "num", "lines", "count", "total", "sum"}
_MEASURE_WORDS |= {"mean", "median", "avg", "average", "min", "max"}
_AMOUNT_WORDS = {"pop", "population", "households", "income", "sales", "price", "rent", "distance"}
_GROUP = re.compile(
    r"(store|shop|branch|site|plant|firm|company|dept|department|region|state|county|district"
    r"|country|product|customer|subject|group|type|category)(id| no| nr| nbr| num| number)?"
)


def words_of(name: str) -> list[str]:
    if not re.search(r"[^\W\d]|#", name):
        return ["value"]
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or ["no"]


def is_named_id(name: str) -> bool:
    words = words_of(name)
    return words[-1] in _ID_WORDS or words[0] in _ID_WORDS


def is_named_serial(name: str) -> bool:
    return words_of(name)[-1] in _SERIAL_WORDS


def is_named_trend(name: str) -> bool:
    return words_of(name)[-1] in _TREND_WORDS and not re.fullmatch(r"x\d+", name)


def is_named_code(name: str) -> bool:
    """As zip and income_code are, but not lines_of_code, sales_per_zip or income_zip."""
    *others, last = words_of(name)
    measures = _MEASURE_WORDS if last == "code" else _MEASURE_WORDS | _AMOUNT_WORDS
    return _CODE.fullmatch(last) is not None and measures.isdisjoint(others)


def is_named_group(name: str) -> bool:
    return _GROUP.fullmatch(" ".join(words_of(name))) is not None


def is_named_scale(name: str) -> bool:
    """An age, a count or a time."""
    return not _SCALE_WORDS.isdisjoint(words_of(name))
