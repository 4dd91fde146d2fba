"""How near a search comes to the best design of a whole grid, on ten problems.

python benchmarks/search.py QML_BENCHMARKS_FOLDER STATSMODELS_DATASETS_FOLDER

The truth is each design's median test RMSE over three seeds. The search gets 5% of the training of
one seed of the grid. Random search spends as much on whole runs, and validates alike.
"""

import itertools
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import specsweep
from specsweep.searching.tournament import FIRST_SEED

GRID = {
    "n_qubits": [2, 3, 4],
    "n_layers": [2, 4, 7, 12],
    "encoding": ["constant", "linear", "exponential"],
    "input_scale": [1, 2, 4, 8],
    "learning_rate": [0.003, 0.01, 0.03, 0.1],
}
DESIGNS = [dict(zip(GRID, each, strict=True)) for each in itertools.product(*GRID.values())]
BUDGET, SEEDS, RANDOM_REPEATS = round(0.05 * len(DESIGNS)), 3, 3
SHARED = {"epochs": 180, "eval_every": 180}


def problems(benchmarks: Path, statsmodels: Path) -> dict[str, dict]:
    def first_rows(name: str) -> dict:
        rows = np.loadtxt(benchmarks / f"{name}_train.csv", delimiter=",")[:200]
        return {"dataset": (rows[:, :-1], rows[:, -1])}

    def file(name: str, x: str, y: str) -> dict:
        return {"dataset": str(statsmodels / name / f"{name}.csv"), "x_columns": x, "y_column": y}

    x = np.random.default_rng(0).random(150)
    return {
        "three sines": {"frequencies": [2, 5, 9], "n_points": 64},
        "square wave": {"target": "square", "n_points": 64},
        "random series": {"target": "random", "n_points": 64, "noise_std": 0.05},
        "two features": {"frequencies": [[1, 0], [1, -2]], "n_points": 10},
        "chirp": {"dataset": (x, np.sin(30 * x**2))},
        "CO2": file("co2", "date", "co2") | {"missing": "drop"},
        "Nile": file("nile", "year", "volume"),
        "Engel": file("engel", "income", "foodexp") | {"outliers": "keep"},
        "mnist_3-5_2d": first_rows("mnist_3-5_2d"),
        "linearly_separable_3d": first_rows("linearly_separable_3d"),
    }


def ranks(fixed: dict, scratch: str) -> tuple[int, float, float]:
    """The winner's rank, its error over the best design's, and random search's median rank."""
    space = specsweep.Space(fixed=SHARED | fixed, grid=GRID, search={"budget": BUDGET}, seeds=1)

    def error(design: dict, **more) -> float:
        return specsweep.train(space.settings(design, **more)).row["test_rmse"]

    truth = [statistics.median(error(each, seed=s) for s in range(SEEDS)) for each in DESIGNS]

    def rank(design: dict) -> int:
        return 1 + sum(other < truth[DESIGNS.index(design)] for other in truth)

    winner = specsweep.search(space, scratch, serial=True, quiet=True).winner.settings
    generator, by_chance = np.random.default_rng(0), []
    for _ in range(RANDOM_REPEATS):
        drawn = generator.choice(DESIGNS, BUDGET, replace=False)
        by_chance.append(rank(min(drawn, key=lambda d: error(d, seed=FIRST_SEED, validating=True))))
    found = rank({key: getattr(winner, key) for key in GRID})
    return found, sorted(truth)[found - 1] / min(truth), statistics.median(by_chance)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"| problem | rank of {len(DESIGNS)} | RMSE over the best | random search's rank |")
    print("| --- " * 4 + "|")
    for name, fixed in problems(*map(Path, sys.argv[1:])).items():
        with tempfile.TemporaryDirectory() as scratch:
            found, excess, by_chance = ranks(fixed, scratch)
        print(f"| {name} | {found} | {excess:.2f} | {by_chance:g} |", flush=True)
