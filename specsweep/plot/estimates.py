"""Draw estimates, of which some are only bounds, as points with intervals or as a map.

The rows have a `value`, null unless it is known; the bounds `least` and `most` and the interval
`low` to `high`, any of which may be infinite; a `text` and an `interval` for people; `is_lost`
for what is out of reach; and `aliased`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import altair as alt
import polars as pl

from specsweep.plot.axes import ticks
from specsweep.plot.panels import BLUE, GREY, Chart

_SHAPES = ["circle", "square", "diamond", "cross"]
_MEANINGS = {
    "at least": "A hollow triangle is a censored median, which lies there or further on",
    "at most": "A hollow triangle is a censored median, which lies there or further on",
    "between": "A hollow circle is a median that lies somewhere on its pale bar",
    "unknown": "?: unknown, because the runs are censored, failed or untested",
    "out of reach": "×: out of reach",
}


class Quantity(NamedTuple):
    """`reference` is a value to mark with a line. Rows may also bring their own `baseline`."""

    title: str
    rows: pl.DataFrame
    is_logarithmic: bool = False
    reference: float | None = None

    @property
    def tooltip(self) -> list[Any]:
        return ["design:N", alt.Tooltip("text:N", title=self.title), "interval:N"]


def _with_outcomes(rows: pl.DataFrame) -> pl.DataFrame:
    value, least, most = map(pl.col, ("value", "least", "most"))
    cases = {
        "known": (value.is_not_null(), value),
        "between": (least.is_finite() & most.is_finite(), (least + most) / 2),
        "at least": (least.is_finite(), least),
        "at most": (most.is_finite(), most),
    }
    otherwise = pl.when("is_lost").then(pl.lit("out of reach")).otherwise(pl.lit("unknown"))
    outcomes = (pl.when(holds).then(pl.lit(name)) for name, (holds, _) in cases.items())
    return rows.with_columns(
        outcome=pl.coalesce(*outcomes, otherwise),
        drawn=pl.coalesce(pl.when(holds).then(at) for holds, at in cases.values()),
    )


def _domain(quantity: Quantity, numbers: list[float]) -> list[float]:
    numbers = [*numbers, *([] if quantity.reference is None else [quantity.reference])] or [1]
    low, high = min(numbers), max(numbers)
    if quantity.is_logarithmic:
        margin = max((high / low) ** 0.12, 1.3)
        return [low / margin, high * margin]
    margin = 0.12 * (high - low) or 0.1 * abs(high) or 1
    return [low - margin, high + margin]


def _finite_only(rows: pl.DataFrame) -> pl.DataFrame:
    """JSON has no infinity."""
    numbers = pl.col(pl.Float64)
    return rows.with_columns(pl.when(numbers.is_finite()).then(numbers.round_sig_figs(6)))


def points(
    quantity: Quantity, place: alt.X | alt.Y, colour: alt.Color | None = None
) -> tuple[Chart, pl.DataFrame, list[str]]:
    """The layers, their rows and their notes. `place` says where each row goes.

    Along an X, the rows of one `series` are joined by a line, and moved aside by their `shift`.
    """
    rows, is_upright = _with_outcomes(quantity.rows), isinstance(place, alt.X)
    spans = [name for name in ("drawn", "low", "high", "least", "most", "baseline") if name in rows]
    numbers = pl.concat(rows[name] for name in spans)
    bottom, top = domain = _domain(quantity, numbers.filter(numbers.is_finite()).to_list())
    low, high = (pl.when(pl.col("drawn").is_not_null()).then(name) for name in ("low", "high"))
    rows = rows.with_columns(
        known=pl.when(pl.col("outcome").is_in(["known", "between"])).then("drawn"),
        start=pl.when(low.is_infinite()).then("drawn").otherwise(low),
        stop=pl.when(high.is_infinite()).then("drawn").otherwise(high),
        open_start=pl.when(low.is_infinite()).then(bottom),
        open_stop=pl.when(high.is_infinite()).then(top),
        edge=pl.lit(top),
    )
    kind: Any = "log" if quantity.is_logarithmic else "linear"
    scale = alt.Scale(type=kind, domain=domain, nice=False)
    axis = alt.Axis(gridColor="#eee", tickCount=6)
    if quantity.is_logarithmic and len(values := ticks(bottom, top)) > 1:
        axis = alt.Axis(gridColor="#eee", values=values, format="~g" if bottom < 1e-3 else ",~r")
    channel, second = (alt.Y, alt.Y2) if is_upright else (alt.X, alt.X2)

    def along(field: str, end: str | None = None) -> list[Any]:
        first = channel(f"{field}:Q", title=quantity.title, scale=scale, axis=axis)
        return [first, second(f"{end}:Q")] if end else [first]

    base = alt.Chart().encode(place, color=colour or alt.value(BLUE), tooltip=quantity.tooltip)
    aside: dict[str, Any] = {"xOffset": alt.expr("datum.shift")} if is_upright else {}

    def those(outcome: str) -> alt.Chart:
        chosen: alt.Chart = base.transform_filter(f"datum.outcome == '{outcome}'")
        return chosen

    def rule(start: str, end: str, **looks: Any) -> alt.Chart:
        has_ends = base.transform_filter(f"isValid(datum.{start}) && isValid(datum.{end})")
        drawn: alt.Chart = has_ends.mark_rule(**looks, **aside).encode(*along(start, end))
        return drawn

    layers = [
        rule("least", "most", strokeWidth=7, opacity=0.3),
        rule("start", "stop", strokeWidth=1.4),
        rule("start", "open_start", strokeWidth=1.4, strokeDash=[2, 3]),
        rule("stop", "open_stop", strokeWidth=1.4, strokeDash=[2, 3]),
    ]
    if quantity.reference is not None:
        level = alt.Chart().transform_aggregate(rows="count()").mark_rule(color=GREY)
        layers.insert(0, level.transform_calculate(at=str(quantity.reference)).encode(*along("at")))
    if "baseline" in rows:
        across: Any = "horizontal" if is_upright else "vertical"
        dashes = base.mark_tick(size=14, thickness=1.5, opacity=1, orient=across, **aside)
        layers.append(dashes.encode(*along("baseline"), color=colour or alt.value("#222")))
    if is_upright and (colour or not place.shorthand.endswith(":N")):  # names have no order
        line = base.mark_line(strokeWidth=1.6, invalid="break-paths-show-domains", **aside)
        layers.append(line.encode(*along("known")))  # a bound says nothing about a slope
    dots = those("known").mark_point(filled=True, size=50, opacity=1, **aside)
    if colour:  # shapes keep the lines apart in grey print
        order = colour["scale"]["domain"]
        shapes = alt.Scale(domain=order, range=[_SHAPES[i % 4] for i in range(len(order))])
        dots = dots.encode(shape=alt.Shape(colour.shorthand, scale=shapes, title=None))
    layers.append(dots.encode(*along("drawn")))
    hollow = those("between").mark_point(fill="white", size=40, opacity=1, **aside)
    layers.append(hollow.encode(*along("drawn")))
    ways = ("up", "down") if is_upright else ("right", "left")
    for outcome, way in zip(("at least", "at most"), ways, strict=True):
        arrow = those(outcome).mark_point(
            shape=f"triangle-{way}", fill="white", size=80, opacity=1, **aside
        )
        layers.append(arrow.encode(*along("drawn")))
    outside: dict[str, Any] = {"dx": 10}  # outside, where they cannot be taken for values
    if is_upright:
        outside = {"baseline": "bottom", "dy": -2, "dx": alt.expr("datum.shift")}
    for outcome, sign in (("unknown", "?"), ("out of reach", "×")):
        text = those(outcome).mark_text(text=sign, fontSize=15, **outside, **aside)
        layers.append(text.encode(*along("edge")))
    starred = base.transform_filter("datum.aliased").transform_calculate(
        star="isValid(datum.drawn) ? datum.drawn : datum.edge"
    )
    layers.append(starred.mark_text(text="*", fontSize=16, dx=9, **aside).encode(*along("star")))
    notes = [text for name, text in _MEANINGS.items() if name in rows["outcome"]]
    width = (pl.col("most") - pl.col("least")) / (top - bottom)
    if quantity.is_logarithmic:
        width = (pl.col("most") / pl.col("least")).log(top / bottom)
    if rows.select((width.is_finite() & (width > 0.02)).any()).item():
        notes.append("A pale bar spans what the gaps between records leave open")
    if quantity.is_logarithmic and rows["text"].str.contains("^0( to|$)").any():
        notes.append("A time of 0 epochs is drawn as 1")
    if rows["open_start"].count() or rows["open_stop"].count():
        notes.append("A dotted line is an interval with no known end")
    return alt.layer(*layers), _finite_only(rows), _sentences(notes, rows)


def _sentences(notes: Sequence[str], rows: pl.DataFrame) -> list[str]:
    if rows["aliased"].any():
        notes = [*notes, "*: aliased, so it fits the training points but not those between"]
    return [". ".join(dict.fromkeys(notes)) + "."] if notes else []


def cells(quantity: Quantity, x: alt.X, y: alt.Y) -> tuple[Chart, pl.DataFrame, list[str]]:
    """A map in which each cell states its figure, and one that is only a bound is framed."""
    rows = _with_outcomes(quantity.rows)
    drawn = rows["drawn"].drop_nulls().to_list() or [1]
    position = pl.col("drawn").log() if quantity.is_logarithmic else pl.col("drawn")
    sign = pl.col("outcome").replace_strict({"unknown": "?", "out of reach": "×"}, default=None)
    rows = rows.with_columns(
        is_dark=((position - position.min()) / (position.max() - position.min())).fill_nan(0) < 0.6,
        shown=pl.coalesce(sign, "text")
        + pl.when("aliased").then(pl.lit("*")).otherwise(pl.lit("")),
    )
    scale = alt.Scale(
        scheme="viridis",
        type="log" if quantity.is_logarithmic else "linear",
        domain=[min(drawn), max(drawn) if max(drawn) > min(drawn) else abs(2 * drawn[0]) + 1],
    )
    base = alt.Chart().encode(x, y, tooltip=quantity.tooltip)
    ink = alt.when("datum.is_dark").then(alt.value("white")).otherwise(alt.value("black"))
    coloured = base.transform_filter("isValid(datum.drawn)").mark_rect()
    layers = [
        base.mark_rect(color="#e4e4e4"),
        coloured.encode(alt.Color("drawn:Q", title=quantity.title, scale=scale)),
        base.transform_filter("datum.outcome != 'known'").mark_rect(
            fillOpacity=0, stroke="white", strokeWidth=2, strokeDash=[4, 3]
        ),
        base.mark_text(fontSize=12, lineBreak="|", dy=alt.expr("test(/ to/, datum.shown) ? -7 : 0"))
        .transform_calculate(shown="replace(datum.shown, ' to ', ' to|')")
        .encode(text="shown:N", color=ink),
    ]
    notes = [_MEANINGS[name] for name in ("unknown", "out of reach") if name in rows["outcome"]]
    if (rows["outcome"] != "known").any():
        notes.insert(0, "A cell with a dashed frame is only bounded, and has its bound's colour")
    return alt.layer(*layers), _finite_only(rows), _sentences(notes, rows)
