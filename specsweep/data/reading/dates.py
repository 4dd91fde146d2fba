"""Dates as days from 1970, in UTC. What cannot be read is NaN."""

import contextlib
import math
from datetime import UTC, datetime

import numpy as np
import polars as pl

from specsweep.arrays import Floats
from specsweep.errors import InputError

_DAYS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "/.-"),
    *(f"%d{mark}%m{mark}%Y" for mark in "/.-"),
    *(f"%m{mark}%d{mark}%Y" for mark in "/-"),
    *("%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%B %d %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p")
_SPELLINGS = (*(day + time for day in _DAYS for time in _TIMES), "%Y/%m", "%m/%Y", "%B %Y", "%b-%Y")
_COMPACT = {6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_YEAR_1000 = -354_285


def days_of(moments: pl.Series) -> Floats:
    return np.asarray(moments.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6 / 86400)


def by_pattern(texts: pl.Series, pattern: str) -> Floats:
    if "%H" in pattern and "%M" not in pattern:  # Polars takes no hour without its minutes
        texts, pattern = texts + "|00", pattern + "|%M"
    try:
        return days_of(texts.str.to_datetime(pattern, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"date_format {pattern} is no pattern of a date ({error})") from None


def _iso(text: str | None) -> float:
    if text is not None:
        with contextlib.suppress(ValueError):
            moment = datetime.fromisoformat(f"{text}-01" if len(text) == len("2020-01") else text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400
    return math.nan


def as_spelt(texts: pl.Series, name: str) -> Floats:
    """By ISO, or else by the one common spelling that fits the most cells."""
    first = texts.drop_nulls().head(1)
    if not math.isnan(_iso(first.item())):
        return np.array(list(map(_iso, texts.to_list())))
    # A year of two digits would be taken for one of the first century.
    fitting = (each for each in _SPELLINGS if by_pattern(first, each)[0] > _YEAR_1000)
    readings = {pattern: by_pattern(texts, pattern) for pattern in fitting}
    fewest = min((np.isnan(days).sum() for days in readings.values()), default=0)
    best = {pattern: days for pattern, days in readings.items() if np.isnan(days).sum() == fewest}
    days, *others = best.values() or [np.array(list(map(_iso, texts.to_list())))]
    if any(not np.array_equal(days, other, equal_nan=True) for other in others):
        patterns = " or ".join(f'"{pattern}"' for pattern in best)
        raise InputError(
            f"column {name} has dates such as {first.item()}, which may start with the day or "
            f"the month; set date_format to {patterns}"
        )
    return days


def compact_pattern(numbers: Floats) -> str | None:
    """How numbers such as 19580329 would be dates, if every one of them is one."""
    known = np.unique(numbers[~np.isnan(numbers)])
    if len(known) < 2 or not 1500 <= known[0] < known[-1] < 1e14:
        return None
    months = (100 * known).round(6)
    if known[-1] < 2200 and not (months % 1).any() and np.ptp(known) > 1:
        return "%Y.%m" if set(months % 100) == set(range(1, 13)) else None
    texts = pl.Series(known).cast(pl.Int64).cast(pl.String)
    if (known % 1).any() or len(texts[0]) != len(texts[-1]):
        return None
    has_year = texts.str.head(4).cast(pl.Int64).is_between(1500, 2199).all()
    patterns = [_COMPACT.get(len(texts[0]))] if has_year else []
    if len(texts[0]) == 6 and len(known) > 31:
        patterns.append("%y%m%d")
    fitting = (each for each in patterns if each and not np.isnan(by_pattern(texts, each)).any())
    return next(fitting, None)
