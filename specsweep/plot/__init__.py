"""Charts. Each function takes results, `by` and `where`, and returns a plain Altair chart.

One that does not apply to the runs raises `InputError`.
"""

import inspect
from collections.abc import Callable

from specsweep.plot.chart_files import save
from specsweep.plot.curves import fit, loss
from specsweep.plot.designs import (
    correlation,
    entangling_capability,
    expressibility,
    trainability,
)
from specsweep.plot.fronts import search
from specsweep.plot.heat_maps import dynamics, robustness
from specsweep.plot.panels import Chart
from specsweep.plot.scatters import entanglement, forecast
from specsweep.plot.times import convergence
from specsweep.plot.under_noise import noise_response
from specsweep.plot.untrained import power, spectrum

_CHARTS = (
    dynamics,
    convergence,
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
    search,
)
KINDS: dict[str, Callable[..., Chart]] = {draw.__name__: draw for draw in _CHARTS}


def options_of(kind: str) -> list[str]:
    """The keywords that a chart takes beside `by` and `where`."""
    parameters = inspect.signature(KINDS[kind]).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


__all__ = [
    "KINDS",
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
    "search",
    "spectrum",
    "trainability",
]
