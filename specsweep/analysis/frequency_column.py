"""One `frequency` column for analyses: numbers, or for several features, vectors as text."""

import json
import math
from functools import cached_property

import polars as pl

from specsweep.values import as_text

DATA_UNITS = ("data_frequency", "data_period")


class Frequencies:
    def __init__(self, runs: pl.DataFrame) -> None:
        self._runs, self._has_vectors = runs, runs["target_frequency_vectors"].count() > 0

    @cached_property
    def targets(self) -> pl.DataFrame:
        """One row for each run and target frequency, with its Euclidean `length`."""
        if not self._has_vectors:
            rows = self._runs.select("run_id", frequency="target_frequencies").explode("frequency")
            return rows.drop_nulls("frequency").with_columns(length="frequency")
        listed = self._runs.select(
            "run_id", "target_frequencies", "target_frequency_vectors"
        ).rows()
        vectors = [
            (run_id, as_text(vector), math.hypot(*vector))
            for run_id, firsts, text in listed
            for vector in (json.loads(text) if text else ([k] for k in firsts))
        ]
        rows = pl.DataFrame(
            vectors, {"run_id": str, "frequency": str, "length": float}, orient="row"
        )
        order = rows.sort("length", "frequency")["frequency"].unique(maintain_order=True)
        return rows.cast({"frequency": pl.Enum(order)})

    def unified(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """A stored table with `frequency` as in `targets`, and null for other vectors."""
        if not self._has_vectors or "frequency_vector" not in rows.collect_schema():
            return rows
        single = pl.format("[{}]", pl.col("frequency").cast(str).str.strip_suffix(".0"))
        text = pl.coalesce("frequency_vector", single)
        return rows.with_columns(frequency=text.cast(self.targets["frequency"].dtype, strict=False))

    def with_data_units(self, table: pl.DataFrame) -> pl.DataFrame:
        """Beside a table's frequencies, the same in cycles per unit of a data set's own x."""
        if "frequency" not in table.columns or not self._runs["dataset"].count():
            return table
        scales = dict(self._runs.drop_nulls("dataset").select("design_id", "x_scale").rows())
        if self._has_vectors:
            texts = [
                as_text(
                    [
                        float(f"{k / s:.4g}")
                        for k, s in zip(json.loads(text), scales[d], strict=True)
                    ]
                )
                if text and d in scales
                else None
                for d, text in table.select("design_id", "frequency").rows()
            ]
            added = {"data_frequency": pl.lit(pl.Series(texts, dtype=pl.String))}
        else:
            first = {design: scale[0] for design, scale in scales.items()}
            own = pl.col("frequency") / pl.col("design_id").replace_strict(first, default=None)
            added = {"data_frequency": own, "data_period": 1 / own}
        after = table.columns.index("frequency") + 1
        return table.with_columns(**added).select(
            *table.columns[:after], *added, *table.columns[after:]
        )
