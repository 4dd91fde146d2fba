"""The tables of docs/noise.md, from the results of jobs/noise.yaml and jobs/shots.yaml.

python analysis/noise.py results/noise results/shots
"""

import json
import sys

import polars as pl

import specsweep
from specsweep.analysis.summaries import medians
from specsweep.tables.text import bounded_texts, estimate_text, rounded_to_match

NOISES = ("depolarizing", "amplitude_damping")
LARGE = "[0.15, 0.15, 0.15]"


def show(rows: list[dict[str, str]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


def bounded(table: pl.DataFrame, name: str) -> str:
    if table.is_empty():
        return "–"
    return " ".join(bounded_texts(table.row(0, named=True), name).values())


def training_rows(results: specsweep.Results, clean: dict) -> list[tuple[dict, dict[str, str]]]:
    """For each design: its bias, its time against the clean design's, and its robustness."""
    bias, compared = specsweep.spectral_bias(results), specsweep.compare(results, against=clean)
    highest = compared["frequency"].max()
    robustness = specsweep.robustness(results, deltas=[1]).filter(frequency=highest)
    rows = []
    for design in bias.iter_rows(named=True):
        own = pl.col("design_id") == design["design_id"]
        sturdiness = robustness.filter(own).row(0, named=True)
        cells = {
            "bias": bounded(bias.filter(own), "bias"),
            "change in bias": bounded(compared.filter(own, quantity="bias difference"), "effect"),
            f"time ratio at {highest:g}": bounded(
                compared.filter(own, frequency=highest), "effect"
            ),
            f"half δ at {highest:g}": "not learnt"
            if sturdiness["never_learnt"]
            else estimate_text(sturdiness, "half_delta"),
        }
        rows.append((design, cells))
    return rows


def noise_table(results: specsweep.Results) -> list[dict[str, str]]:
    rows = []
    for design, cells in training_rows(results, dict.fromkeys(NOISES, 0)):
        noise = ", ".join(f"{key} {design[key]}" for key in NOISES if design[key])
        named = {
            "amplitude": str(json.loads(design["amplitudes"])[0]),
            "encoding": design["encoding"],
        }
        rows.append(named | {"noise": noise or "none"} | cells)
    return sorted(rows, key=lambda row: row["amplitude"], reverse=True)


def filter_table(results: specsweep.Results) -> list[dict[str, str]]:
    """Of models that were trained clean: the highest frequency against the lowest, run by run."""
    clean = results.runs.filter(**dict.fromkeys(NOISES, 0), amplitudes=LARGE)
    stored = pl.read_parquet(f"{results.location}/noise_response/*.parquet")
    keys, retained = ["encoding", "noise", "rate"], pl.col("retained").sort_by("frequency")
    runs = (
        stored.join(clean.select("run_id", "encoding", "seed", "phase_seed"), "run_id")
        .group_by(*keys, "seed", "phase_seed")
        .agg(lowest=retained.first(), ratio=retained.last() / retained.first())
        .sort(keys)
    )
    lowest, ratio = (
        medians(runs, keys, pl.col(name), [name, f"{name}_low", f"{name}_high"])
        for name in ("lowest", "ratio")
    )
    return [
        {"encoding": row["encoding"], "noise": f"{row['noise']} {row['rate']}"}
        | {
            "retained at 1": estimate_text(row, "lowest"),
            "at 5 over at 1": estimate_text(row, "ratio"),
        }
        for row in lowest.join(ratio, keys, maintain_order="left").to_dicts()
    ]


def shots_table(results: specsweep.Results) -> list[dict[str, str]]:
    times, rows = specsweep.convergence(results), []
    times = times.filter(frequency=times["frequency"].max())
    for design, cells in training_rows(results, {"shots": "exact"}):
        own = times.filter(design_id=design["design_id"]).row(0, named=True)
        median, low, high = (own[k] for k in ("median_shots", "shots_low", "shots_high"))
        price = "–"
        if median:
            millions = rounded_to_match(low / 1e6, (high or median) / 1e6)
            upper = millions(high / 1e6) if high else "inf"
            price = f"{millions(median / 1e6)} [{millions(low / 1e6)}, {upper}]"
        named = {"encoding": design["encoding"], "shots": str(design["shots"] or "exact")}
        rows.append(named | cells | {"million shots to learn it": price})
    return rows


if __name__ == "__main__":
    noisy, sampled = map(specsweep.load, sys.argv[1:])
    for table in (noise_table(noisy), filter_table(noisy), shots_table(sampled)):
        show(table)
