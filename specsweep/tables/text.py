"""Numbers and estimates as people read them."""

import math
from collections.abc import Callable
from typing import Any

from specsweep.values import as_text

type Row = dict[str, Any]
type Show = Callable[[Any], str]


def cell_text(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return as_text(value) if value.is_integer() and abs(value) < 1e6 else f"{value:.3g}"
    return as_text(value)


def censored_at(limit: Any, show: Show = cell_text) -> Show:
    """Infinity stands for anything past the limit."""
    return lambda value: f"> {as_text(limit)}" if value == math.inf > limit else show(value)


def rounded_to_match(low: float | None, high: float | None) -> Show:
    """Show the digits that an interval gives meaning to: two of its width."""
    if low is None or high is None or not 1e-5 < high - low < 1e5:
        return cell_text
    decimals = max(0, 1 - math.floor(math.log10(high - low)))
    return lambda value: cell_text(value) if value is None else f"{value:z.{decimals}f}"


def interval_text(low: Any, high: Any, show: Show = cell_text) -> str:
    return "-" if low is None and high is None else f"[{show(low)}, {show(high)}]"


def estimate_text(row: Row, name: str, limit: float = math.inf) -> str:
    """`name` with its interval from `name`_low and `name`_high."""
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    show = censored_at(limit, rounded_to_match(low, high))
    return show(value) if low is None else f"{show(value)} {interval_text(low, high, show)}"


def error_text(value: float | None, error: float | None) -> str:
    if value is None or not error or error < 1e-12:
        return cell_text(value and round(value, 12))
    show = rounded_to_match(0, error)
    return f"{show(value)} +- {show(error)}"


def time_text(earliest: float | None, latest: float | None, last_epoch: int) -> str:
    """A time that lies between two records, or that may lie past the last."""
    if earliest is None or latest is None or earliest == math.inf:
        return "-"
    if latest == math.inf:
        return f"> {last_epoch}" if earliest > last_epoch else f">= {as_text(earliest)}"
    return as_text(latest) if earliest == latest else f"{as_text(earliest)} to {as_text(latest)}"


def time_interval_text(low: float | None, high: float | None, last_epoch: int) -> str:
    if low is None or high is None or low == math.inf:
        return "-"
    start = f"> {last_epoch}" if low > last_epoch else as_text(low)
    if high < math.inf:
        return f"[{start}, {as_text(high)}]"
    return f"[{start}, > {last_epoch}]"


def bounded_texts(row: Row, name: str, nothing_below: float = -math.inf) -> dict[str, str]:
    """A median that the records may only bound, and its interval."""
    least, most = row[f"{name}_min"], row[f"{name}_max"]
    show = rounded_to_match(row["ci_low"], row["ci_high"])
    is_wide_ratio = nothing_below == 0 and (row["ci_high"] or 0) > 2 * (row["ci_low"] or 0)
    if is_wide_ratio or row[name] is None:  # rounding would move a bound, or take a ratio to 0
        show = cell_text
    if least == most:
        text = show(least)
    elif row[name] is not None and row["ci_low"] is not None:  # the interval covers the bounds
        text = show(row[name])
    elif least == nothing_below and most == math.inf:
        return {name: "unknown", "95% interval": "-"}
    elif least == nothing_below:
        text = f"<= {show(most)}"
    elif most == math.inf:
        text = f">= {show(least)}"
    else:
        text = f"{show(least)} to {show(most)}"
    return {name: text, "95% interval": interval_text(row["ci_low"], row["ci_high"], show)}
