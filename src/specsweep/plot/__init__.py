"""Charts. Each function takes results, `by` and `where`, and returns a plain Altair chart.

One that does not apply to the runs raises `InputError`.
"""

import inspect
from collections.abc import Callable

from specsweep.plot.curves import fit, loss
from specsweep.plot.files import save
from specsweep.plot.heat_maps import dynamics, robustness
from specsweep.plot.panels import Chart
from specsweep.plot.spectra import power, spectrum
from specsweep.plot.times import convergence

KINDS: dict[str, Callable[..., Chart]] = {
    draw.__name__: draw for draw in (dynamics, convergence, loss, fit, spectrum, power, robustness)
}


def options_of(kind: str) -> list[str]:
    """The keywords that a chart takes beside `by` and `where`."""
    parameters = inspect.signature(KINDS[kind]).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


__all__ = [
    "KINDS",
    "convergence",
    "dynamics",
    "fit",
    "loss",
    "power",
    "robustness",
    "save",
    "spectrum",
]
