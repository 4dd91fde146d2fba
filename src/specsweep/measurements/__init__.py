"""What can be computed from a run's stored parameters. Each entry is a module of this package.

A module defines `OPTIONS`, a default and a reader for each option, and

    measure(model, final_parameters, **options) -> {column: array}

whose columns become a Parquet table of the same name.
"""

import json
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from specsweep import values
from specsweep.errors import InputError, Problem, suggestion

MEASUREMENTS: tuple[str, ...] = ()


class Request(NamedTuple):
    """A measurement with all its options, as canonical JSON."""

    name: str
    options: str

    @classmethod
    def read(cls, name: str, options: Any) -> "Request":
        if name not in MEASUREMENTS:
            raise InputError(
                Problem(f"unknown measurement; {suggestion(name, MEASUREMENTS)}", name)
            )
        if not isinstance(options, dict | None):
            raise InputError(Problem(str(values.needs("options in braces, or {}", options)), name))
        known = cls(name, "").module.OPTIONS
        readers = {key: read for key, (_, read) in known.items()}
        chosen = {key: default for key, (default, _) in known.items()} | (options or {})
        return cls(name, json.dumps(values.read_keys(chosen, readers, f"option of {name}")))

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.name}")

    def stem(self, run_id: str) -> str:
        """The file name of its result. Other options give another file."""
        return f"{run_id}.{values.digest(self)[:8]}"
