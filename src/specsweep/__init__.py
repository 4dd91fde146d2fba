"""Which frequencies a quantum circuit learns, how fast and how robustly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from specsweep.errors import InputError, RunError, SweepError
from specsweep.version import __version__

if TYPE_CHECKING:
    from specsweep import plot
    from specsweep.analysis.bias import spectral_bias
    from specsweep.analysis.coefficients import coefficient_summary
    from specsweep.analysis.comparison import compare
    from specsweep.analysis.convergence import convergence
    from specsweep.analysis.diagnostics import (
        correlation,
        entangling_capability,
        expressibility,
        trainability,
    )
    from specsweep.analysis.predictors import redundancy_correlation
    from specsweep.analysis.redundancy import redundancy
    from specsweep.analysis.robustness import robustness
    from specsweep.forecasting import forecast
    from specsweep.jobs.job import Job
    from specsweep.reporting.page import report
    from specsweep.settings import Settings
    from specsweep.store.results import Results, load
    from specsweep.store.run import Run
    from specsweep.sweep.driver import measure, run, train
    from specsweep.sweep.planning import plan

# Each name is imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Job": "jobs.job",
    "Results": "store.results",
    "Run": "store.run",
    "Settings": "settings",
    "convergence": "analysis.convergence",
    "load": "store.results",
    "measure": "sweep.driver",
    "plan": "sweep.planning",
    "redundancy": "analysis.redundancy",
    "coefficient_summary": "analysis.coefficients",
    "compare": "analysis.comparison",
    "redundancy_correlation": "analysis.predictors",
    "robustness": "analysis.robustness",
    "spectral_bias": "analysis.bias",
    "report": "reporting.page",
    "forecast": "forecasting",
    "trainability": "analysis.diagnostics",
    "expressibility": "analysis.diagnostics",
    "entangling_capability": "analysis.diagnostics",
    "correlation": "analysis.diagnostics",
    "run": "sweep.driver",
    "train": "sweep.driver",
}

__all__ = [
    "InputError",
    "Job",
    "Results",
    "Run",
    "RunError",
    "Settings",
    "SweepError",
    "__version__",
    "coefficient_summary",
    "compare",
    "convergence",
    "correlation",
    "entangling_capability",
    "expressibility",
    "forecast",
    "load",
    "measure",
    "plan",
    "plot",
    "redundancy",
    "redundancy_correlation",
    "report",
    "robustness",
    "run",
    "spectral_bias",
    "train",
    "trainability",
]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("specsweep.plot")
    if name in _HOMES:
        return getattr(import_module(f"specsweep.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'specsweep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
