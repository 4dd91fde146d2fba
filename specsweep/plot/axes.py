"""Logarithmic axes, which Vega neither labels well nor keeps when they meet a zero."""

import math
from typing import Any

import altair as alt
import polars as pl

from specsweep.analysis.study import Study
from specsweep.errors import chosen_from


def decades(
    field: str, title: str, low: float, high: float, band: tuple[int, int] | None = None
) -> alt.Y:
    """Whole powers of ten around two positive numbers. `band` is the bottom and top in pixels."""
    first = math.floor(math.log10(low))
    last = max(math.ceil(math.log10(high)), first + 1)
    step = math.ceil((last - first) / (5 if band else 8))
    powers = range(last, first - 1, -step)
    return alt.Y(
        f"{field}:Q",
        title=title,
        scale=alt.Scale(type="log", domain=[10.0**first, 10.0**last], range=band or alt.Undefined),
        axis=alt.Axis(
            values=[10.0**power for power in powers],
            labelExpr="datum.value == 1 ? '1' : format(datum.value, '.0e')",
            orient="left",
            gridColor="#eee",
        ),
    )


def ticks(low: float, high: float) -> list[float]:
    """Powers of ten between two positive numbers, with their 2s and 5s if there is room."""
    steps = (1, 2, 5) if high / low < 2000 else (1,)
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    every = (float(f"{step}e{power}") for power in powers for step in steps)
    return [value for value in every if low <= value <= high]


def from_zero(high: float, linear_below: float = 1) -> tuple[alt.Scale, alt.Axis]:
    """Logarithmic, but linear near zero so that zero has a place."""
    scale = alt.Scale(type="symlog", constant=linear_below, domain=[0, high], nice=False)
    return scale, alt.Axis(
        values=[0, *ticks(linear_below, max(high, linear_below))], gridColor="#eee"
    )


class EpochAxis:
    """By default it is logarithmic if a linear one would squeeze some frequency into a sliver."""

    def __init__(self, study: Study, kind: str) -> None:
        kind, runs = (
            chosen_from(("auto", "linear", "log"), kind, "epoch axis"),
            study.selection.runs,
        )
        self._last, self._first = max(runs["epochs"]), min(runs["eval_every"].fill_null(1))
        self.is_logarithmic = kind == "log" and self._last > 0
        if kind == "auto" and self._last >= 100 * self._first:
            times = study.times.group_by("design_id", "frequency").agg(pl.median("at_least"))
            self.is_logarithmic = bool((times["at_least"] < self._last / 20).any())

    @property
    def looks(self) -> dict[str, Any]:
        if not self.is_logarithmic:
            axis = alt.Axis(grid=False, tickCount=5, tickMinStep=1, format=",d")
            return {"title": "epoch", "scale": alt.Scale(nice=False), "axis": axis}
        powers = [10**n for n in range(12) if self._first <= 10**n <= self._last]
        axis = alt.Axis(grid=False, values=[0, *powers], format=",d")
        return {"title": "epoch", "scale": from_zero(self._last, self._first)[0], "axis": axis}
