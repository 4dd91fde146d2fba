"""Charts. Each function returns a plain Altair chart, and raises `InputError` if it does not apply.

All take `results`, `by` and `where` as the tables do, and `tolerance`, `hold` and `criterion` where
they time a frequency. `style` is "screen", "paper" for a journal's column, or "paper-wide" for two.
"""

import inspect
from collections.abc import Callable

from specsweep.plot.answers import bias, scores, time
from specsweep.plot.chart_files import save
from specsweep.plot.curves import fit, loss
from specsweep.plot.diagnostic_charts import (
    correlation,
    entangling_capability,
    expressibility,
    trainability,
)
from specsweep.plot.fronts import search
from specsweep.plot.heat_maps import dynamics, robustness
from specsweep.plot.initial_spectra import power, spectrum
from specsweep.plot.panels import Chart
from specsweep.plot.scatters import entanglement, forecast
from specsweep.plot.styles import caption
from specsweep.plot.times import convergence
from specsweep.plot.under_noise import noise_response

_CHARTS = (
    bias,
    scores,
    search,
    convergence,
    time,
    dynamics,
    loss,
    fit,
    spectrum,
    power,
    robustness,
    noise_response,
    forecast,
    trainability,
    expressibility,
    entangling_capability,
    entanglement,
    correlation,
)
KINDS: dict[str, Callable[..., Chart]] = {draw.__name__: draw for draw in _CHARTS}


def options_of(kind: str) -> list[str]:
    """The keywords that a chart takes beside `by` and `where`."""
    parameters = inspect.signature(KINDS[kind]).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


__all__ = [
    "KINDS",
    "bias",
    "caption",
    "convergence",
    "correlation",
    "dynamics",
    "entanglement",
    "entangling_capability",
    "expressibility",
    "fit",
    "forecast",
    "loss",
    "noise_response",
    "power",
    "robustness",
    "save",
    "scores",
    "search",
    "spectrum",
    "time",
    "trainability",
]
