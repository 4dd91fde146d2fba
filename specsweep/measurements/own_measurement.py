"""A user's own measurement: a function of the public `Run` that returns columns or a frame."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from specsweep import values
from specsweep.errors import InputError
from specsweep.measurements.measuring import Columns, Cost, Measurement, Subject
from specsweep.own_code.functions import OwnFunction
from specsweep.settings import SEEDS, Settings
from specsweep.training.cost import training_seconds
from specsweep.training.run_parts import Parts

OWN_MARK = "own_"
"""How the `about` of its files begins, by which a folder knows its tables without the function."""
_RESERVED = {"design_id", "options", "function", *SEEDS}


def _plain(column: Any) -> Any:
    return column.item() if getattr(column, "shape", None) == () else column


class OwnMeasurement(Measurement):
    needs_public_run = True

    function: OwnFunction
    keywords: str

    @classmethod
    def read(cls, source: Any, options: Mapping[str, Any]) -> OwnMeasurement:
        try:
            keywords = values.keywords(options)
        except ValueError as error:
            raise InputError(str(error)) from None
        own = cls(function=OwnFunction.read(source, ["run"], options), keywords=keywords)
        if not own.table.isidentifier():
            raise InputError("its table is named after the function, so make it with def")
        return own

    @classmethod
    def recorded(cls, key: str, options: str) -> OwnMeasurement:
        """Enough to find its files."""
        return cls(function=OwnFunction("", key, b""), keywords=options)

    @property
    def table(self) -> str:
        return self.function.label.rpartition(":")[2].lower()

    @property
    def key(self) -> str:
        return self.function.label if ":" in self.function.label else f":{self.function.label}"

    @cached_property
    def options(self) -> str:
        return self.keywords

    def labels(self, run: Settings) -> dict[str, str]:
        return {"run_id": run.run_id, "function": str(self.function), "options": self.options}

    def about(self, run: Settings) -> str:
        return OWN_MARK + values.digest(
            [self.table, self.options, self.function.digest, run.run_id]
        )

    def cost(self, parts: Parts) -> Cost:
        """A guess."""
        return Cost(0, training_seconds(parts))

    def measure(self, subject: Subject) -> Columns:
        import polars as pl  # which workers need for nothing else

        assert subject.public_run
        result = self.function.loaded()(subject.public_run(), **json.loads(self.keywords))
        if isinstance(result, Mapping):
            result = {name: _plain(column) for name, column in result.items()}
        try:
            has_names = isinstance(result, Mapping) or hasattr(result, "columns")
            frame = pl.DataFrame(result if has_names else None, strict=False)
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise self.function.error(f"returned no table: {error}") from None
        frame = frame.drop("run_id", strict=False)  # as in the run's own tables
        if frame.is_empty() or pl.Object in frame.dtypes:
            kinds = "real numbers, texts or lists"
            raise self.function.error(f"must return a frame, or a dict of {kinds}")
        if taken := sorted(_RESERVED.intersection(frame.columns)):
            raise self.function.error(f"returned {', '.join(taken)}, which specsweep adds itself")
        if any(name[:1] in "^*#" for name in frame.columns):  # Polars reads these as patterns
            raise self.function.error("needs column names that do not start with ^, * or #")
        table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        return {name: table[name] for name in frame.columns}
