"""What a search minimises, as one positive number for a run."""

import polars as pl

from specsweep.analysis.caveats import ALIASED
from specsweep.analysis.frequency_column import Frequencies
from specsweep.analysis.rule import Rule
from specsweep.criteria import HOLD
from specsweep.errors import InputError, Problem
from specsweep.settings import Settings
from specsweep.store.run import Run
from specsweep.store.scanning import RUN_SCHEMA


def check_objective(objective: str, run: Settings) -> None:
    lacks = None
    if not run.epochs:
        lacks = "epochs above 0"
    elif not run.parts.data.tested:
        lacks = "test rows; set test_share above 0"
    elif objective == "accuracy" and not run.parts.data.classes:
        lacks = "a data set with two labels"
    elif objective == "convergence" and not run.parts.tracking.targets:
        lacks = "a target frequency, and the data have no clear peak"
    elif objective == "convergence" and run.epochs <= 2 * HOLD:
        lacks = f"over {2 * HOLD} epochs, since a frequency must stay learnt for {HOLD}"
    if lacks:
        raise InputError(Problem(f"{objective} needs {lacks}", "objective"))


def _time_to_learn(run: Run, full_epochs: int) -> float:
    """A run that has not yet learnt every target ranks after all that have, by its test loss."""
    runs = pl.DataFrame([run.row], RUN_SCHEMA)
    frequencies = Frequencies(runs)
    times = Rule().times(Rule().stays(frequencies.unified(run.spectra.lazy()))).collect()
    seen = frequencies.targets.join(times, "frequency").select(pl.coalesce("converged", "entered"))
    if seen.to_series().has_nulls() or runs.select(ALIASED).item():
        return full_epochs * (1 + float(run.row["test_loss"] / run.row["target_power"]))
    return max(1.0, float(seen.max().item()))


def score_of(objective: str, run: Run, full_epochs: int) -> float:
    if objective == "convergence":
        return _time_to_learn(run, full_epochs)
    error = max(float(run.row["test_rmse"]), 1e-300)
    if objective == "accuracy":  # few rows give many ties, which the error breaks
        return 1 - float(run.row["test_accuracy"]) + 1e-6 * error / float(run.row["y_scale"])
    return error
