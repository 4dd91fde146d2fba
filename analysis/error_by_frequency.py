"""Chart how the error at each target frequency falls, from the Parquet files alone.

python analysis/error_by_frequency.py results/quickstart    # writes error_by_frequency.png
"""

import sys

import altair as alt
import polars as pl

folder = sys.argv[1]
runs = pl.read_parquet(f"{folder}/runs/*.parquet")

# A design is a run without its seeds. Name each by the settings that vary.
settings = runs.columns[runs.columns.index("design_id") + 1 : runs.columns.index("train_loss")]
varying = [key for key in settings if "seed" not in key and runs[key].n_unique() > 1]
names = [pl.format(f"{key}={{}}", key) for key in varying] or [pl.lit("all runs")]
targets = runs.select(
    "run_id",
    design=pl.concat_str(names, separator=", ", ignore_nulls=True),
    frequency="target_frequencies",
).explode("frequency")

miss = (pl.col("model_re") - pl.col("target_re")) ** 2 + (
    pl.col("model_im") - pl.col("target_im")
) ** 2
size = pl.col("target_re") ** 2 + pl.col("target_im") ** 2
errors = (
    pl.scan_parquet(f"{folder}/spectra/*.parquet")
    .join(targets.lazy(), on=["run_id", "frequency"])
    .group_by("design", "frequency", "epoch")
    .agg(error=(miss / size).sqrt().median())
    .sort("design", "frequency", "epoch")
    .collect()
)

chart = (
    alt.Chart(errors.filter(pl.col("error") > 0), width=260, height=200)  # a log axis has no zero
    .mark_line()
    .encode(
        alt.X("epoch:Q"),
        alt.Y("error:Q", title="median |c − c*| / |c*|").scale(type="log"),
        alt.Color("frequency:O").scale(scheme="viridis"),
        alt.Facet("design:N", title=None, columns=3),
    )
)
chart.save("error_by_frequency.png", scale_factor=2)
print(errors.filter(pl.col("epoch") == pl.col("epoch").max().over("design")).write_csv(), end="")
