"""Charts. Each function takes results, `by` and `where`, and returns a plain Altair chart."""

from collections.abc import Callable

from specsweep.plot.files import save
from specsweep.plot.heat_maps import dynamics
from specsweep.plot.panels import Chart

KINDS: dict[str, Callable[..., Chart]] = {"dynamics": dynamics}

__all__ = ["KINDS", "dynamics", "save"]
