"""Every table by its name."""

from collections.abc import Callable
from functools import partial

from specsweep.analysis.selection import Selection
from specsweep.analysis.study import Study
from specsweep.errors import chosen_from
from specsweep.store.results import Results
from specsweep.tables import of_measurements, of_searches, of_training
from specsweep.tables.rows import Options, View, completeness

VIEWS: dict[str, Callable[[Study, Options], View]] = {
    "convergence": of_training.convergence_view,
    "times": of_training.times_view,
    "bias": of_training.bias_view,
    "comparison": of_training.comparison_view,
    "scaling": of_training.scaling_view,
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
