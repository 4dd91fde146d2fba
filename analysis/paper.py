"""Figures 3 to 8 and a verdict on each claim, from the results of jobs/paper.yaml.

python analysis/paper.py results/paper [OUTPUT_FOLDER]
"""

import argparse
import math
import sys
from functools import partial
from pathlib import Path

from claims import claims_table

import specsweep
from specsweep import plot
from specsweep.tables.fitting import plain_text
from specsweep.tables.saving import save_table

BASELINE = {"encoding": "constant", "entanglement": "ladder", "init_std": 1}
ENCODINGS = ["constant", "linear", "exponential"]
LAYOUTS = ["ladder", "cascade", "cascade_looped", "all_to_all"]
SIGMAS = [0.01, 0.1, 1, math.sqrt(10), 10]

ALIGNED = partial(plot.robustness, measure="aligned")

FIGURES = {
    "fig3_spectrum": (plot.spectrum, "encoding", ENCODINGS, "paper-wide"),
    "fig4_encodings": (plot.dynamics, "encoding", ENCODINGS, "paper"),
    "fig5_robustness": (plot.robustness, "encoding", ENCODINGS, "paper"),
    "fig5_robustness_aligned": (ALIGNED, "encoding", ENCODINGS, "paper"),
    "fig6_entanglement": (plot.dynamics, "entanglement", LAYOUTS, "paper"),
    "fig7_power": (plot.power, "init_std", SIGMAS, "paper"),
    "fig8_initialisation": (plot.dynamics, "init_std", SIGMAS, "paper-wide"),
}


def main(folder: str, out: Path) -> None:
    results = specsweep.load(folder)
    input_scale = 1 if 1.0 in results.runs["input_scale"] else 2 * math.pi  # jobs/paper_2pi.yaml
    full_size = {"input_scale": input_scale, "epochs": results.runs["epochs"].max()}
    for name, (draw, axis, values, style) in FIGURES.items():
        chart = draw(results, by=axis, where=BASELINE | full_size | {axis: values}, style=style)
        for suffix in (".png", ".pdf"):
            plot.save(chart, out / (name + suffix))
    claims = claims_table(results, BASELINE | full_size)
    for suffix in (".csv", ".md", ".tex"):
        save_table(claims, out / ("claims" + suffix))
    print(plain_text(claims))
    print(f"Wrote the figures and the claims to {out}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results")
    parser.add_argument("output", nargs="?", type=Path, help="default: RESULTS/figures")
    arguments = parser.parse_args()
    local = "" if "://" in arguments.results else arguments.results
    try:
        main(arguments.results, arguments.output or Path(local, "figures"))
    except specsweep.InputError as error:
        parser.exit(2, f"error: {error}\n")
