"""Every table by its name."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Selection, Source, Where, select
from specsweep.analysis.study import Study
from specsweep.errors import chosen_from
from specsweep.own_code.loading import label_of
from specsweep.store.results import Results
from specsweep.tables import of_measurements, of_searches, of_training
from specsweep.tables.rows import Options, View, completeness

VIEWS: dict[str, Callable[[Study, Options], View]] = {
    "convergence": of_training.convergence_view,
    "bias": of_training.bias_view,
    "comparison": of_training.comparison_view,
    "redundancy": of_training.redundancy_view,
    "scores": of_training.scores_view,
    "search": of_searches.search_view,
    "robustness": of_measurements.robustness_view,
    "noise_response": of_measurements.noise_response_view,
    "coefficients": of_measurements.coefficients_view,
    "forecast": of_measurements.forecast_view,
    "runs": of_training.runs_view,
}
"""Any other measurement gets a table without an entry here."""


def table_names(results: Results) -> list[str]:
    names = dict.fromkeys([*VIEWS, *results.inventory.measured])
    if not results.inventory.searches:
        del names["search"]
    return sorted(names, key=lambda name: name == "runs")


def view(name: str, selection: Selection, options: Options) -> View:
    name = chosen_from(dict.fromkeys([*table_names(selection.results), "search"]), name, "table")
    study = Study(selection, options.rule, options.best)
    made = VIEWS.get(name, partial(of_measurements.measurement_view, name))(study, options)
    chosen = [str(study.best)] if study.best else []
    notes = [*made.notes, *chosen, *selection.data_notes, *selection.outdated_notes]
    notes.append(completeness(selection))
    return made._replace(notes=notes)


def table(
    results: Source,
    name: str | Callable[..., Any],
    by: By = None,
    where: Where = None,
    *,
    best: str | None = None,
    against: Mapping[str, Any] | None = None,
    deltas: Sequence[float] | None = None,
    **rule: Any,
) -> pl.DataFrame:
    """Any table by its name, your own measurements included, as `specsweep table -o` saves it."""
    selection = select(results, by, where)
    name = name if isinstance(name, str) else label_of(name)
    made = view(name, selection, Options(Rule.read(**rule), best, against, deltas))
    for note in made.notes:
        if note.startswith(("OUT OF DATE", "Only options=")):
            warnings.warn(note, stacklevel=2)
    return made.data
