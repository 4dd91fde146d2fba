"""What can be computed about a run or a design, one module each. `measuring.py` says how."""

import json
from collections.abc import Mapping
from typing import Any

from specsweep import values
from specsweep.errors import InputError, suggestion
from specsweep.measurements.measuring import Measurement
from specsweep.measurements.own_measurement import OwnMeasurement
from specsweep.own_code.loading import names_function
from specsweep.parts import kinds_in

MEASUREMENTS: dict[str, type[Measurement]] = kinds_in(
    __name__,
    "robustness",
    "noise_response",
    "coefficients",
    "forecast",
    "trainability",
    "expressibility",
    "entangling_capability",
    "correlation",
)

FOLDERS = (
    "runs",
    "spectra",
    "losses",
    "fits",
    "jobs",
    "failures",
    "inputs",
    "checkpoints",
    "searches",
)
_OTHER_TABLES = (
    "convergence",
    "times",
    "bias",
    "comparison",
    "scaling",
    "redundancy",
    "scores",
    "search",
)


def read_measurement(name: Any, options: Any) -> Measurement:
    """From an entry of a job's `measure` section."""
    if not isinstance(options, Mapping | None):
        raise InputError(str(values.needs("options in braces, or {}", options)))
    if names_function(name):
        own = OwnMeasurement.read(name, options or {})
        if own.table in (*MEASUREMENTS, *FOLDERS, *_OTHER_TABLES):
            raise InputError(f"specsweep has a table named {own.table}; rename the function")
        return own
    if (kind := MEASUREMENTS.get(str(name).lower())) is None:
        remedy = f"{suggestion(str(name), MEASUREMENTS)} (your own is written file.py:name)"
        raise InputError(f"unknown measurement; {remedy}")
    readers = {key: setting.read for key, setting in kind.settings.items()}
    return kind(**values.read_keys(options or {}, readers, f"option of {kind.name}"))


def recorded_measurement(key: str, options: str) -> Measurement | None:
    """From a job's record, without running any code. None if this release lacks it."""
    if ":" in key:
        return OwnMeasurement.recorded(key, options)
    try:
        return read_measurement(key, json.loads(options))
    except InputError:
        return None


def kind_of(table: str) -> type[Measurement]:
    return MEASUREMENTS.get(table, OwnMeasurement)
