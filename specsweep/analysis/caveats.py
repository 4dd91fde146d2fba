"""Three reasons why a time does not say how fast a frequency is learnt.

out of reach   the circuit's spectrum lacks the frequency, and no run of the design imitated it
aliased        the model fits the training points, but not the points between them
censored       the run ended before the frequency was seen to converge
"""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.circuits.learner import Learner

MEANINGS = {
    "out of reach": "the frequency is not in the circuit's spectrum, and no run learnt it",
    "aliased": "a run fits the training points but not the points between them",
    "censored": "runs ended before it was seen to converge, so only a bound is known",
    "no peak": "the data have no clear peak, so there is no frequency to time",
    "in the band since": "it has not yet held for long enough; raise epochs or lower --hold",
}

_TRAIN, _TEST = pl.col("train_loss"), pl.col("test_loss")
ALIASED = pl.when(pl.col("dataset").is_null()).then(
    (_TEST > 2 * _TRAIN) & (0.1 * pl.col("target_power") < _TEST - _TRAIN)
)
"""Of a row of `runs`. Null for a data set, which has no grid."""


@lru_cache(maxsize=4096)
def _unreachable(model: Learner, frequencies: tuple[Any, ...]) -> list[Any]:
    """`frequencies` are as tables have them: numbers, or vectors as text."""
    vectors = {k: json.loads(k) if isinstance(k, str) else [k] for k in frequencies}
    return [k for k, vector in vectors.items() if not model.can_reach(vector)]


def outside_spectrum(selection: Selection, targets: pl.DataFrame) -> pl.DataFrame:
    """The `run_id` and `frequency` of those targets that their run's circuit cannot express."""
    targets = targets.select("run_id", "frequency")
    subjects = (
        targets.group_by("run_id")
        .agg("frequency")
        .join(selection.runs.select("run_id", "subject_id", "settings"), "run_id")
        .group_by("subject_id")
        .agg("run_id", pl.first("frequency", "settings"))
    )
    rows = []
    for _, run_ids, frequencies, text in subjects.iter_rows():
        model = selection.results.settings(run_ids[0], text).parts.model
        for frequency in _unreachable(model, tuple(frequencies)):
            rows += [(run_id, frequency) for run_id in run_ids]
    return pl.DataFrame(rows, targets.schema, orient="row")


def in_words(row: dict[str, Any], total: str = "runs") -> str:
    """The caveats of a table's row, from its counts of `out_of_reach` and `censored` runs."""
    words = []
    for column in ("out_of_reach", "censored"):
        if count := row.get(column):
            name = column.replace("_", " ")
            words.append(name if count == row[total] else f"{name} in {count}")
    if row.get("in_band_since") is not None:
        words.append(f"in the band since {row['in_band_since']:.10g}")
    if row.get("aliased"):
        words.append("aliased")
    return ", ".join(words)


def explained(texts: Iterable[str]) -> list[str]:
    """A note for each caveat that occurs in these texts."""
    used = " ".join(texts)
    return [f"{name}: {meaning}." for name, meaning in MEANINGS.items() if name in used]
