"""The dates and times of Stata, SPSS and SAS, which are numbers with a display format.

pyreadstat converts only some of the formats, and wraps a time of more than 24 hours around.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from slopewise.support.arrays import Array

_DAY = 86400.0  # seconds
_SINCE_1960, _SINCE_1582 = -3653 * _DAY, -141428 * _DAY  # the starts of the counts, from 1970
_LONGEST = 9e12  # seconds that Arrow can hold


class _Scale(NamedTuple):
    kind: str  # "date", "moment", "time", or "period"
    unit: float  # in seconds; for a period, how many a year has
    origin: float = _SINCE_1960


_SAS_DAYS = (
    r"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(WEEK|WORD)DAT[EX]|MONYY|YYMON|JULIAN"
    r"|([BE]|IS)8601DA|NLDATE\D*|EURDF(DD|DE|MY|WDX|WKX)|WEEK[UVW]|MINGUO|NENGO"
)
_SAS_MOMENTS = (
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YYQC)|([BE]|IS)8601(D[NTXZ]|LX)|NLDATM\D*"
    r"|EURDFDT"
)
_SAS_TIMES = r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|([BE]|IS)8601(T[MXZ]|LZ)|NLTIM(E|AP)"
_WIDTH = r"[\d.]*"
_FORMATS = {
    "Stata": {
        r"%-?t[cC][Hh][Hh]?[^CYyDdJjNn]*": _Scale("time", 1e-3, 0),  # shows a clock and no day
        r"%-?t[cC].*": _Scale("moment", 1e-3),
        r"%-?t?d.*": _Scale("date", _DAY),
        r"%-?tw.*": _Scale("period", 52),
        r"%-?tm.*": _Scale("period", 12),
        r"%-?tq.*": _Scale("period", 4),
        r"%-?th.*": _Scale("period", 2),
    },
    "SPSS": {
        rf"([AEJS]?DATE|QYR|MOYR|WKYR){_WIDTH}": _Scale("date", 1, _SINCE_1582),
        rf"(DATETIME|YMDHMS){_WIDTH}": _Scale("moment", 1, _SINCE_1582),
        rf"[DM]?TIME{_WIDTH}": _Scale("time", 1, 0),
    },
    "SAS": {
        rf"({_SAS_DAYS}){_WIDTH}": _Scale("date", _DAY),
        rf"({_SAS_MOMENTS}){_WIDTH}": _Scale("moment", 1),
        rf"({_SAS_TIMES}){_WIDTH}": _Scale("time", 1, 0),
    },
}


def as_temporal(values: Array, program: str, display: str) -> Any:
    """A column of dates or times, or None for another format. A period is its first day."""
    scales = (x for form, x in _FORMATS[program].items() if re.fullmatch(form, display))
    if (scale := next(scales, None)) is None or (np.abs(values) * scale.unit > _LONGEST).any():
        return None
    absent, values = np.isnan(values), np.nan_to_num(values)
    if scale.kind == "period":
        seconds = _first_days(np.floor(values), scale.unit) * _DAY
    else:
        seconds = values * scale.unit + scale.origin
    if scale.kind == "date":
        seconds = seconds // _DAY * _DAY
    elif scale.kind == "time" and program == "Stata" and (np.abs(seconds) > 365 * _DAY).any():
        seconds %= _DAY  # a moment, of which only the clock is shown
    ticks = pa.array(np.round(seconds * 1e6).astype(np.int64), mask=absent)
    return pa.chunked_array(
        [ticks.view(pa.time64("us") if scale.kind == "time" else pa.timestamp("us"))]
    )


def _first_days(periods: Array, in_a_year: float) -> Array:
    """Since 1970. Stata's first week starts on 1 January, and its last is the longer."""
    years, within = np.divmod(periods, in_a_year)
    months, days = (0, 7 * within) if in_a_year == 52 else (within * 12 / in_a_year, 0)
    starts = (12 * (years - 10) + months).astype(np.int64).astype("datetime64[M]")
    return np.asarray(starts.astype("datetime64[D]").astype(np.float64) + days)
