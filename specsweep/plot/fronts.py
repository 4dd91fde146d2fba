"""What a search found, against what each design costs."""

import altair as alt
import polars as pl

from specsweep.analysis.finalists import SCORES
from specsweep.analysis.gathering import Source
from specsweep.analysis.selection import By, Where, select
from specsweep.plot.panels import BLUE, GREY, ORANGE, Chart
from specsweep.plot.styles import takes_style

_KINDS = {"finalist": ORANGE, "trained in full": BLUE, "stopped early": GREY}


@takes_style
def search(results: Source, by: By = None, where: Where = None) -> Chart:
    """Each design's score in the search against its two-qubit gates, with the Pareto front.

    Example:
        chart = specsweep.plot.search(found)
    """
    record = select(results).results.search_record
    finalist, in_full, stopped = map(pl.lit, _KINDS)
    is_full, score = pl.col("trained") == 1, pl.col("score")
    kind = pl.when(pl.int_range(pl.len()) < len(record.finalists)).then(finalist)
    best_so_far = pl.when(is_full).then(score).otherwise(float("inf")).cum_min()
    rows = (
        pl.DataFrame(record.tried)
        .with_columns(kind=kind.when(is_full).then(in_full).otherwise(stopped))
        .sort("two_qubit_gates", "score")
        .with_columns(is_on_front=is_full & (score <= best_so_far))
    )
    scale = alt.Scale(zero=False) if record.objective == "accuracy" else alt.Scale(type="log")
    base = alt.Chart().encode(
        alt.X("two_qubit_gates:Q", title="two-qubit gates").axis(tickMinStep=1),
        alt.Y("score:Q", title=SCORES[record.objective], scale=scale),
    )
    colour = alt.Color("kind:N", title=None).scale(domain=list(_KINDS), range=list(_KINDS.values()))
    dots = base.mark_point(size=45, opacity=0.8, filled=True).encode(
        colour, alt.Shape("model:N"), tooltip=["design:N", "score:Q", "trained:Q", "n_parameters:Q"]
    )
    front = base.transform_filter("datum.is_on_front").mark_line(
        color=BLUE, interpolate="step-after"
    )
    subtitle = [
        "Lower is better. The line is the Pareto front of the designs that were trained in full.",
        "These scores chose the winner, and so flatter it; the search table has honest ones.",
    ]
    if record.objective == "convergence":
        subtitle.append("A score past the job's epochs is no time: that design did not learn them.")
    heading = alt.Title(
        "What the search tried", subtitle=subtitle, anchor="start", subtitleColor="#555"
    )
    chart: Chart = alt.layer(front, dots, data={"values": rows.to_dicts()}).properties(
        width=480, height=300, title=heading
    )
    return chart
