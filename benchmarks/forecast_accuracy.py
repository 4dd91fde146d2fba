"""How well the forecast ranks convergence times, on designs that had no part in building it.

    python benchmarks/forecast_accuracy.py FOLDER

Trains 80 designs with five seeds each under Adam, or reuses those in the folder.
"""

import sys
import time

import numpy as np
import polars as pl
from forecast_designs import HELD_OUT

import specsweep
from specsweep.analysis.convergence import POINT, convergence_table
from specsweep.analysis.intervals import rank_correlation
from specsweep.analysis.predictors import with_redundancy
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import select
from specsweep.analysis.study import Study

SLOWNESS = {
    "forecast": -pl.col("speed"),
    "kernel alone": -pl.col("kernel"),
    "redundancy": -pl.col("redundancy"),
    "frequency": pl.col("frequency"),
}


def rho(points: pl.DataFrame, slowness: pl.Expr) -> float:
    return rank_correlation(*points.select(slowness, "median_epochs").to_numpy().T)


def row(name: str, points: pl.DataFrame) -> str:
    designs = points.partition_by("design_id")
    within = (np.nanmean([rho(design, each) for design in designs]) for each in SLOWNESS.values())
    figures = (
        f"{rho(points, each):.2f} ({inner:.2f})"
        for each, inner in zip(SLOWNESS.values(), within, strict=True)
    )
    return f"| {name} | {len(designs)} | {' | '.join(figures)} |"


def main(folder: str) -> None:
    job = specsweep.Job(cases=HELD_OUT, seeds=5)
    results = specsweep.run(job, folder)
    specsweep.forecast(job.runs[0])  # so that loading the kernel is not counted
    started = time.process_time()
    predicted = specsweep.forecast(job)
    share = (time.process_time() - started) / results.runs["seconds"].sum()
    study = Study(select(results), Rule())
    points = convergence_table(study).join(with_redundancy(study), POINT)
    points = points.join(predicted.select(*POINT, "speed", "kernel"), POINT)

    print(f"| designs | count | {' | '.join(SLOWNESS)} |\n{'| --- ' * 6}|\n{row('all', points)}")
    for key in ("init_std", "input_scale"):
        for (value,), part in points.sort(key).group_by(key, maintain_order=True):
            print(row(f"`{key}` {value:.3g}", part))
    print(
        row("only frequencies that converged", points.filter(pl.col("median_epochs").is_finite()))
    )
    whole = points.group_by("design_id").agg(pl.min("speed"), pl.max("median_epochs"))
    print(f"\nwhole designs, by their slowest frequency: {rho(whole, SLOWNESS['forecast']):.2f}")
    designs, generator = points.partition_by("design_id"), np.random.default_rng(0)
    draws = (generator.integers(len(designs), size=len(designs)) for _ in range(1000))
    again = [rho(pl.concat([designs[i] for i in draw]), SLOWNESS["forecast"]) for draw in draws]
    print(f"\n95% interval over designs: {np.quantile(again, [0.025, 0.975]).round(2)}")
    print(f"censored: {points['median_epochs'].is_infinite().mean():.0%}; cost: {share:.1%}")


if __name__ == "__main__":
    main(sys.argv[1])
