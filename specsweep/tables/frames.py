"""Tables as Polars frames, for Python. Their docstrings are the manual's reference."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from specsweep.analysis.gathering import Source
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Where, select
from specsweep.errors import Caution, InputError
from specsweep.measurements import read_measurement
from specsweep.measurements.measuring import Subject
from specsweep.notebooks import as_html
from specsweep.own_code.loading import label_of
from specsweep.settings import Settings
from specsweep.tables import saving
from specsweep.tables.fitting import plain_text
from specsweep.tables.rows import Options, View
from specsweep.tables.views import view
from specsweep.training.loop import one_thread


class Table(pl.DataFrame):
    """A frame that shows itself as the command does, with bounds and notes, until it is changed."""

    _view: View | None = None

    @classmethod
    def of(cls, made: View) -> Table:
        frame = cls(made.data.clone())
        frame._view = made
        return frame

    def _shown(self) -> View | None:
        made = self._view
        return made if made and made.rows and self.equals(made.data) else None

    def __str__(self) -> str:
        return plain_text(made) if (made := self._shown()) else super().__str__()

    def _repr_html_(self, *, _from_series: bool = False) -> str:
        made = self._shown()
        return as_html("", made.rows, made.notes) if made else super()._repr_html_()


def _table(name: str, results: Source, by: By, where: Where, **given: Any) -> pl.DataFrame:
    options = {key: given.pop(key, None) for key in ("best", "against", "deltas")}
    made = view(name, select(results, by, where), Options(Rule.read(**given), **options))
    for note in made.notes:
        if isinstance(note, Caution):
            warnings.warn(note, stacklevel=3)
    return Table.of(made)


def table(
    results: Source,
    name: str | Callable[..., Any],
    by: By = None,
    where: Where = None,
    **options: Any,
) -> pl.DataFrame:
    """Any table by its name, as the frame that `specsweep table -o` saves.

    Every table function shares the arguments `results`, `by` and `where`, and returns a Polars
    frame. The frame prints as the command does; `pl.DataFrame(frame)` shows all of its columns.

    Args:
        results: The results of `run` or `load`, the path of their folder, a `Run`, or a list of
            runs. A measurement that loose runs lack is taken at once, with its default options.
        name: The name of a table or of a measurement, or your own measuring function.
        by: The settings to sort the rows by first. Only seeds are ever pooled.
        where: The runs to keep, as a dict from a setting to a value or a list of values.
        options: The keywords of the table's own function, such as `tolerance` or `best`.

    Example:
        print(specsweep.table("results/quickstart", "runs", where={"seed": 0}))
    """
    return _table(name if isinstance(name, str) else label_of(name), results, by, where, **options)


def save_table(
    frame: pl.DataFrame, path: str | os.PathLike[str], columns: Sequence[str] | None = None
) -> None:
    """Write a table as LaTeX, Markdown, CSV or Parquet, as `specsweep table -o` does.

    Args:
        frame: What a table function returned, unchanged.
        path: A name that ends in .tex, .md, .csv or .parquet.
        columns: For LaTeX and Markdown, the headings of the columns to keep.

    Example:
        bias = specsweep.spectral_bias("results/quickstart")
        specsweep.save_table(bias, "bias.tex", ["encoding", "bias", "95% interval"])
    """
    if not (isinstance(frame, Table) and (made := frame._shown())):
        raise InputError("needs a table as its function returned it; choose runs with where")
    path = Path(path)
    saving.save_table(saving.with_columns(made, columns, path.suffix) if columns else made, path)


def convergence(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
    best: str | None = None,
) -> pl.DataFrame:
    """The median epochs until each design learns each target frequency, with a 95% interval.

    With c the model's Fourier coefficient and c* the target's, the time T is the first epoch from
    which this holds for `hold` epochs:

        |c − c*| ≤ tolerance · |c*|

    The median lies from `median_min` to `median_epochs`. Either is null where it may lie past the
    last epoch, and so are the ends of the interval, which needs six seeds.

    Args:
        tolerance: The relative error that counts as learnt.
        hold: For how many epochs the error must stay that small, or "end".
        criterion: "complex", or "amplitude" to compare |c| with |c*| and ignore the phase.
        best: An axis, such as "learning_rate", at whose best value each design is taken.

    Example:
        print(specsweep.convergence("results/quickstart", tolerance=0.1))
    """
    rule = {"tolerance": tolerance, "hold": hold, "criterion": criterion}
    return _table("convergence", results, by, where, best=best, **rule)


def convergence_times(
    results: Source, by: By = None, where: Where = None, **rule: Any
) -> pl.DataFrame:
    """Each run's own convergence time at each target frequency, for statistics of your own.

    The time lies from `at_least` to `converged`. If `converged` is null, the run was censored or
    the frequency is `out_of_reach`. Do not drop those rows, since they are the slowest runs.

    Args:
        rule: `tolerance`, `hold`, `criterion` and `best`, as for `convergence`.

    Example:
        times = specsweep.convergence_times("results/quickstart")
        print(times.filter(frequency=5).select("encoding", "seed", "at_least", "converged"))
    """
    return _table("times", results, by, where, **rule)


def spectral_bias(results: Source, by: By = None, where: Where = None, **rule: Any) -> pl.DataFrame:
    """Each design's spectral bias, which is the median over seeds of the exponent α in T ∝ k^α.

    With T(k) the convergence time at frequency k, it is taken between the lowest target frequency
    and the highest:

        α = ln(T(highest) / T(lowest)) / ln(highest / lowest)

    At 0, all frequencies are learnt together. `bias` is null where censored runs leave only the
    bounds `bias_min` and `bias_max`.

    Args:
        rule: `tolerance`, `hold`, `criterion` and `best`, as for `convergence`.

    Example:
        print(specsweep.spectral_bias("results/quickstart"))
    """
    return _table("bias", results, by, where, **rule)


def scaling(results: Source, by: By = None, where: Where = None, **rule: Any) -> pl.DataFrame:
    """How convergence time grows with a setting s, as the exponent b in T ∝ s^b.

    For each seed and target frequency, b is the least-squares slope of ln T against ln s. The
    table has the median over seeds. A censored time bounds the slope on one side, so the interval
    holds whatever the true times are.

    Args:
        by: The setting, such as "n_layers", "n_qubits" or "shots".
        rule: `tolerance`, `hold`, `criterion` and `best`, as for `convergence`.

    Example:
        small = specsweep.Settings(n_qubits=3, frequencies=[1], epochs=600, learning_rate=0.003)
        runs = [specsweep.train(small.replace(n_layers=depth)) for depth in (6, 12, 24)]
        print(specsweep.scaling(runs, by="n_layers"))
    """
    return _table("scaling", results, by, where, **rule)


def compare(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    against: Mapping[str, Any] | None = None,
    **rule: Any,
) -> pl.DataFrame:
    """Each design against a reference, with their runs paired by seed.

    The effects are the medians of T / T(reference) at each frequency, and of α − α(reference).

    Args:
        against: The settings in which a design's reference differs from it. By default there is
            one reference, the design nearest to the defaults.
        rule: `tolerance`, `hold`, `criterion` and `best`, as for `convergence`.

    Example:
        print(specsweep.compare("results/quickstart", against={"encoding": "linear"}))
    """
    return _table("comparison", results, by, where, against=against, **rule)


def redundancy_correlation(results: Source, where: Where = None, **rule: Any) -> pl.DataFrame:
    """Whether redundancy predicts convergence time better than the frequency alone does.

    It is Spearman's ρ, over circuits and target frequencies, of the median time with each
    frequency's share of the redundancy, R / ΣR. Runs that differ in anything but their circuit
    and target frequencies get rows of their own.

    Args:
        rule: `tolerance`, `hold`, `criterion` and `best`, as for `convergence`.

    Example:
        print(specsweep.redundancy_correlation("results/quickstart"))
    """
    return _table("redundancy", results, None, where, **rule)


def scores(
    results: Source, by: By = None, where: Where = None, *, best: str | None = None
) -> pl.DataFrame:
    """Each design's median error on the test points, in the data's units, beside simple baselines.

        RMSE = √mean((model − label)²)        R² = 1 − RMSE² / variance(label)

    `ratio` is the design's RMSE over that of the best baseline, so below 1 it beats them all. Two
    classes also get their accuracy, beside the majority class and logistic regression.

    Args:
        best: An axis, such as "learning_rate", at whose best value each design is taken.

    Example:
        print(specsweep.scores("results/quickstart"))
    """
    return _table("scores", results, by, where, best=best)


def robustness(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    deltas: Sequence[float] | None = None,
    tolerance: float = Rule.tolerance,
) -> pl.DataFrame:
    """What is left of each trained coefficient c after a random step of size δ turns it into c′.

        retained = |c′| / |c|        aligned = Re(c′ / c)

    `half_delta` is the δ at which `aligned` falls to a half. It is null if none that was measured
    is so large. This table needs the measurement `robustness`.

    Args:
        deltas: The step sizes to report, among those that were measured.
        tolerance: The relative error within which a frequency counts as learnt.

    Example:
        print(specsweep.robustness(run, deltas=[1]))
    """
    return _table("robustness", results, by, where, deltas=deltas, tolerance=tolerance)


def noise_response(
    results: Source, by: By = None, where: Where = None, *, tolerance: float = Rule.tolerance
) -> pl.DataFrame:
    """What is left of each trained coefficient c when other noise turns it into c′.

    `retained` and `aligned` are as in `robustness`. This table needs the measurement
    `noise_response`, whose options name the noise. By default that is depolarising noise.

    Args:
        tolerance: The relative error within which a frequency counts as learnt.

    Example:
        print(specsweep.noise_response(run))
    """
    return _table("noise_response", results, by, where, tolerance=tolerance)


def coefficient_summary(results: Source, by: By = None, where: Where = None) -> pl.DataFrame:
    """How closely a circuit's exact coefficients and their gradients follow its redundancy.

    The figures are rank correlations over the spectrum, before and after training. This table
    needs the measurement `coefficients`.

    Example:
        print(specsweep.coefficient_summary(run))
    """
    return _table("coefficients", results, by, where)


_DIAGNOSTIC = """{}

    Args:
        source: `Settings`, to measure that circuit now and return the measurement's rows. Or
            results or runs, to return the figure of each design.
        options: With `Settings`, the options of the measurement, such as `samples`.

    Example:
        print(specsweep.{}(specsweep.Settings(n_qubits=3, n_layers=2)))
    """


def _diagnostic(name: str, meaning: str) -> Callable[..., pl.DataFrame]:
    def diagnostic(
        source: Settings | Source, by: By = None, where: Where = None, **options: Any
    ) -> pl.DataFrame:
        if isinstance(source, Settings):
            measurement = read_measurement(name, options)
            measurement.check(source.parts)
            with one_thread():
                return pl.DataFrame(measurement.measure(Subject(source.parts)))
        if options:
            raise InputError(f"options of {name} apply when it is measured, not to stored results")
        return _table(name, source, by, where)

    diagnostic.__name__ = diagnostic.__qualname__ = name
    diagnostic.__doc__ = _DIAGNOSTIC.format(meaning, name)
    return diagnostic


trainability = _diagnostic(
    "trainability", "How much the gradient and each Fourier coefficient vary over initial angles."
)
expressibility = _diagnostic(
    "expressibility",
    "The KL divergence of the fidelities |⟨ψ(θ)|ψ(θ′)⟩|² from those of Haar-random states.",
)
entangling_capability = _diagnostic(
    "entangling_capability",
    "The mean over random angles of Q = 2 (1 − mean Tr ρ²), where ρ is the state of one qubit.",
)
correlation = _diagnostic(
    "correlation", "How strongly pairs of Fourier coefficients are correlated over initial angles."
)
