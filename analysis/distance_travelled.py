"""Chart each run's test loss against how far its parameters moved, from the Parquet files alone.

python analysis/distance_travelled.py results/quickstart    # writes distance_travelled.png
"""

import sys

import altair as alt
import polars as pl

COLOUR_BY = "encoding"  # any setting

step = pl.col("final_parameters") - pl.col("initial_parameters")
runs = (
    pl.scan_parquet(f"{sys.argv[1]}/runs/*.parquet")
    .select("run_id", COLOUR_BY, "test_loss", distance=(step * step).list.sum().sqrt())
    .collect()
)

chart = (
    alt.Chart(runs.filter(pl.col("test_loss") > 0), width=400, height=280)  # a log axis has no zero
    .mark_circle(size=50)
    .encode(
        alt.X("distance:Q", title="|θ − θ(0)| (radians)"),
        alt.Y("test_loss:Q", title="test loss").scale(type="log"),
        alt.Color(f"{COLOUR_BY}:N"),
    )
)
chart.save("distance_travelled.png", scale_factor=2)
print(runs.write_csv(), end="")
