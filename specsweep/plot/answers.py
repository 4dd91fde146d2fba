"""Charts of one figure a design: its spectral bias, its convergence time or its score."""

import math
from typing import Any

import polars as pl

from specsweep.analysis.bias import bias_table
from specsweep.analysis.convergence import convergence_table
from specsweep.analysis.gathering import Source
from specsweep.analysis.intervals import FEWEST_SEEDS
from specsweep.analysis.rule import Rule
from specsweep.analysis.scaling import can_scale, scaling_table
from specsweep.analysis.scores import BASELINES, CLASS_BASELINES, scores_table
from specsweep.analysis.selection import UNTRAINED, By, Where, select
from specsweep.analysis.study import Study
from specsweep.errors import InputError
from specsweep.plot.arranging import arranged, axes_of
from specsweep.plot.estimates import Quantity
from specsweep.plot.panels import Chart
from specsweep.plot.styles import takes_style
from specsweep.plot.times import time_quantity
from specsweep.plot.units import column_title
from specsweep.tables.latex import with_signs
from specsweep.tables.naming import axis_title, in_a_phrase
from specsweep.tables.text import bounded_texts, cell_text, interval_text
from specsweep.values import as_label

_MOST_EXPONENTS = 6


def _study(results: Source, by: By, where: Where, best: str | None, **rule: Any) -> Study:
    return Study(select(results, by, where), Rule.read(**rule), best)


def _method(quantity: Quantity) -> str:
    return "Median and 95% interval" if quantity.rows["low"].count() else "Median"


def _notes(study: Study, quantity: Quantity) -> list[str]:
    notes = [str(study.best)] if study.best else []
    if quantity.rows.drop_nulls("most")["low"].has_nulls():
        notes.append(f"An interval needs at least {FEWEST_SEEDS} seeds.")
    return notes


def _need_times(study: Study) -> None:
    if study.selection.is_untrained:
        raise InputError(UNTRAINED)
    study.selection.need_peaks()


@takes_style
def bias(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
    best: str | None = None,
) -> Chart:
    """Each design's spectral bias, the α in T ∝ k^α, against one setting or as a map over two.

    Args:
        by: One setting for lines, or two for a map. Other settings that vary become lines of their
            own, or panels of the map.
        best: An axis, such as "learning_rate", at whose best value each design is taken.

    Example:
        chart = specsweep.plot.bias("results/quickstart", by="encoding")
    """
    study = _study(results, by, where, best, tolerance=tolerance, hold=hold, criterion=criterion)
    _need_times(study)
    table = bias_table(study)
    texts = [bounded_texts(row, "bias") for row in table.to_dicts()]
    rows = table.select(
        "design_id",
        "aliased",
        value="bias",
        least="bias_min",
        most="bias_max",
        low="ci_low",
        high="ci_high",
        is_lost=pl.col("out_of_reach") > 0,
        text=pl.Series(with_signs(each["bias"]) for each in texts),
        interval=pl.Series(with_signs(each["95% interval"]) for each in texts),
    )
    quantity = Quantity("spectral bias α", rows, reference=0)
    meaning = "α is the exponent of convergence time in frequency; at 0 all are learnt together."
    heading = [
        "Spectral bias",
        _method(quantity),
        meaning,
        str(study.rule),
        *_notes(study, quantity),
    ]
    return arranged(study, quantity, heading)


def _at_frequency(table: pl.DataFrame, frequency: float | str | None) -> pl.DataFrame:
    """One row a design. `convergence_table` has a design's frequencies in ascending order."""
    if frequency is None:
        return table.unique("design_id", keep="last", maintain_order=True)
    present = table["frequency"].drop_nulls().unique().sort()
    for each in present:
        written = str(each).replace(" ", ""), as_label(each), cell_text(each)
        if as_label(frequency).replace(" ", "") in written:
            return table.filter(pl.col("frequency").eq(each).fill_null(True))
    listed = ", ".join(map(as_label, present.head(12)))
    raise InputError(f"frequency: no run has the target {frequency}; the targets are {listed}")


def _exponents(study: Study, frequencies: pl.Series) -> list[str]:
    axes = axes_of(study)
    if len(axes) != 1 or not can_scale(study.selection, axes[0]) or len(frequencies) > 1:
        return []
    try:
        table = scaling_table(study, axes[0]).filter(frequency=frequencies[0])
    except InputError:  # no line has two points
        return []
    others, found = table.columns[: table.columns.index("frequency")], []
    for row in table.head(_MOST_EXPONENTS).to_dicts():
        line = in_a_phrase(others, row)
        figure = " ".join(text for text in bounded_texts(row, "exponent").values() if text != "-")
        span = f"from {as_label(row['smallest'])} to {as_label(row['largest'])}"
        found.append(f"{figure} {span}" + (f" for {line}" if line else ""))
    more = "; the scaling table has the rest" if len(table) > len(found) else ""
    if not found:
        return []
    exponents = f"Exponent of time in {axis_title(axes[0])}: {'; '.join(found)}{more}."
    return [exponents, *(f"Warning: {each}." for each in study.selection.cautions)]


@takes_style
def time(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    frequency: float | str | None = None,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
    best: str | None = None,
) -> Chart:
    """The epochs to learn one frequency, against one setting or as a map over two.

    Against a setting such as the depth, the chart also states the exponent of `scaling`.

    Args:
        by: As for `bias`.
        frequency: The target frequency to time. By default it is each design's highest.

    Example:
        chart = specsweep.plot.time("results/quickstart", by="encoding", frequency=3)
    """
    study = _study(results, by, where, best, tolerance=tolerance, hold=hold, criterion=criterion)
    _need_times(study)
    table = _at_frequency(convergence_table(study), frequency)
    frequencies, quantity = table["frequency"].drop_nulls().unique(), time_quantity(table)
    which = "each design's highest frequency"
    if len(frequencies) == 1:
        which = f"frequency {as_label(frequencies[0])}"
    heading = [f"When {which} is learnt", _method(quantity), str(study.rule)]
    heading += [*_exponents(study, frequencies), *_notes(study, quantity)]
    return arranged(study, quantity, heading)


@takes_style
def scores(
    results: Source, by: By = None, where: Where = None, *, best: str | None = None
) -> Chart:
    """Each design's test error or accuracy, against one setting or as a map over two.

    Args:
        by: As for `bias`.

    Example:
        chart = specsweep.plot.scores("results/quickstart", by="encoding")
    """
    study = _study(results, by, where, best)
    selection, table = study.selection, scores_table(study.selection)
    name, baseline = "test_rmse", pl.min_horizontal(BASELINES)
    title, simple = (
        f"test RMSE ({column_title(selection, -1)})",
        "the mean, a line, the last value and a ridge fit",
    )
    if all(run.parts.data.classes for run in selection.settings.values()):
        name, baseline = "test_accuracy", pl.max_horizontal(CLASS_BASELINES)
        title, simple = "test accuracy", "the majority class, logistic regression and a ridge fit"
    ends = table.select(f"{name}_low", f"{name}_high").rows()
    rows = table.select(
        "design_id",
        value=name,
        least=name,
        most=name,
        low=f"{name}_low",
        high=f"{name}_high",
        baseline=baseline,
        is_lost=False,
        aliased=False,
        text=pl.Series(map(cell_text, table[name])),
        interval=pl.Series(interval_text(*each) for each in ends),
    )
    drawn = pl.concat([rows["value"], rows["low"], rows["baseline"]]).drop_nulls()
    quantity = Quantity(title, rows, is_logarithmic=0 < 30 * min(drawn) < max(drawn) < math.inf)
    heading = [
        "Scores on the test points",
        _method(quantity),
        *_notes(study, quantity),
        *selection.data_notes,
    ]
    if len(axes_of(study)) < 2:
        heading.insert(2, f"Dashes: the best classical baseline, among {simple}.")
    if apart := selection.keys_of_the_test:
        heading.append(f"Designs that differ in {' or '.join(apart)} have different tests.")
    return arranged(study, quantity, heading)
