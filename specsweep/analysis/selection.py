"""Choose runs and group them. Only seeds are pooled: a group is one design."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from specsweep import values
from specsweep.analysis.frequency_column import Frequencies
from specsweep.analysis.gathering import Source, results_of
from specsweep.attachments import Name
from specsweep.circuits.family.ansatzes import ANSATZES
from specsweep.circuits.family.encodings import ENCODINGS
from specsweep.circuits.family.entanglement import LAYOUTS
from specsweep.data.description import NO_PEAK, TESTS
from specsweep.errors import InputError, Problem, suggestion
from specsweep.fixes import TRAINING
from specsweep.jobs.cautions import warnings_for
from specsweep.settings import READERS, SEEDS, SETTINGS, Settings, keys_of
from specsweep.store import layout
from specsweep.store.results import Results
from specsweep.store.scanning import Query

type By = str | Sequence[str] | None
type Where = Mapping[str, Any] | None
"""Settings and the value to keep, or a list of values."""

DESIGN_KEYS = [key for key in READERS if key not in SEEDS]
UNTRAINED = "these runs have epochs: 0, so there is no training to show"
_OTHER_FILTERS = ("run_id", "design_id", "engine_used")
_ATTACHED = [key for key, setting in SETTINGS.items() if setting.names_file]
_NAME_ORDER = {name: rank for rank, name in enumerate([*ENCODINGS, *LAYOUTS, *ANSATZES])}


@dataclass(frozen=True, eq=False)
class Selection:
    """Some rows of `runs` and of `failures`. `select` makes one from a user's options."""

    results: Results
    runs: pl.DataFrame
    failures: pl.DataFrame
    first_keys: Sequence[str] = ()
    options_id: str = ""

    @cached_property
    def keys(self) -> list[str]:
        """The settings that tell the chosen designs apart, after `first_keys`."""
        return list(dict.fromkeys([*self.first_keys, *self._telling_keys()]))

    def cells(self, key: str, wanted: Any) -> list[Any]:
        """What a filter matches. A number may be given to the digits that tables show."""
        cells = _read_filter(key, wanted)
        if key in _ATTACHED:  # by name, with or without the start of the digest
            stored = self.runs[key].drop_nulls().unique()
            named = (c for c in stored if any(_names(c, Path(w).name) for w in cells if w))
            digests = {Name.read(cell).digest for cell in named}  # a file may have had other names
            return cells + [cell for cell in stored if Name.read(cell).digest in digests]
        if layout.SETTING_COLUMNS.get(key) is not float:
            return cells
        present = self.runs[key].drop_nulls().unique().to_list()
        labels = {values.as_label(cell) for cell in cells if cell not in present}
        return cells + [cell for cell in present if values.as_label(cell) in labels]

    def matching(self, key: str, wanted: Any) -> Selection:
        cells = self.cells(key, wanted)
        listed = pl.Series(cells, dtype=self.runs.schema[key]).implode()
        runs, failures = (
            rows.filter(pl.col(key).is_in(listed, nulls_equal=True))
            if key in rows
            else rows.clear()
            for rows in (self.runs, self.failures)
        )
        if len(self.runs) and runs.is_empty() and failures.is_empty():
            present = ", ".join(map(values.as_text, self.runs[key].unique().sort().head(12)))
            asked = " or ".join(map(values.as_text, cells[:5]))
            raise InputError(f"no run has {key}={asked}; the values here are {present}")
        return replace(self, runs=runs, failures=failures)

    def narrowed(self, kept: pl.Expr) -> Selection:
        """Fewer runs under the same keys. `kept` may read `design_id` and the settings."""
        runs, failures = self.runs.filter(kept), self.failures.filter(kept)
        return replace(self, runs=runs, failures=failures, first_keys=self.keys)

    def remembered(self, name: Hashable, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """A frame about these runs that is slow to make, so that a report's parts share it."""
        key, frames = (name, *self.run_ids), self.results.derived_frames
        if key not in frames:
            frames[key] = make()
        return frames[key]

    @property
    def outdated_notes(self) -> list[str]:
        return self.results.outdated_notes("runs", self.run_ids)

    @cached_property
    def _designs(self) -> pl.DataFrame:
        columns = ["design_id", *DESIGN_KEYS, *SEEDS, "run_id", "settings"]
        both = pl.concat([self.runs.select(columns), self.failures.select(columns)])
        return both.sort(SEEDS).unique("design_id", keep="first")

    def _telling_keys(self) -> list[str]:
        designs = self._designs
        keys = [key for key in DESIGN_KEYS if designs[key].n_unique() > 1]
        for key in reversed(keys.copy()):
            others = [other for other in keys if other != key]
            if others and designs.n_unique(others) == len(designs) and self._only_follows(key):
                keys = others
        return keys

    def _only_follows(self, key: str) -> bool:
        """Whether a setting varies only by having no effect, or as a derived default."""
        if SETTINGS[key].follows:
            return not any(key in settings.departures for settings in self.settings.values())
        cells = self._designs[key].drop_nulls()
        if key in _ATTACHED:  # one file, whose content follows from another key
            labels = cells.str.replace("@[0-9a-f]+$", "")
            return labels.n_unique() == 1 and len(cells) == len(self._designs)
        return key == "weights_shape" or cells.n_unique() == 1

    @cached_property
    def settings(self) -> dict[str, Settings]:
        """One run's settings for each design."""
        rows = self._designs.select("design_id", "run_id", "settings").iter_rows()
        return {design_id: self.results.settings(*stored) for design_id, *stored in rows}

    @cached_property
    def designs(self) -> pl.DataFrame:
        """`design_id` and the keys, one row a design, in display order."""
        designs = self._designs.select("design_id", *self.keys)
        rows = designs.rows()
        return designs[sorted(range(len(rows)), key=lambda i: list(map(sort_key, rows[i][1:])))]

    @cached_property
    def common(self) -> dict[str, Any]:
        """The settings that all chosen designs share."""
        shared = {key: self._designs[key].drop_nulls().unique() for key in DESIGN_KEYS}
        return {
            k: cells[0] for k, cells in shared.items() if len(cells) == 1 and k not in self.keys
        }

    @cached_property
    def frequencies(self) -> Frequencies:
        return Frequencies(self.runs)

    def collect(
        self, table: str, query: Query, run_ids: list[str] | None = None, options_id: str = ""
    ) -> pl.DataFrame:
        """`Results.collect` for the chosen runs, with `frequency` as `Frequencies` has it."""
        return self.results.collect(
            table,
            lambda rows: query(self.frequencies.unified(rows)),
            run_ids or self.run_ids,
            options_id,
        )

    @cached_property
    def without_peaks(self) -> set[str]:
        """The designs that have no target frequency."""
        return set(self.runs.filter(pl.col("target_frequencies").list.len() == 0)["design_id"])

    def need_peaks(self) -> None:
        if self.frequencies.targets.is_empty():
            raise InputError(f"the data have {NO_PEAK}")

    @property
    def data_notes(self) -> list[str]:
        """How the data sets were read, and which question their tests answer."""
        sources = [run.parts.data for run in self._datasets]
        tests = [f"Tested {data.tested}: {TESTS[data.tested]}." for data in sources if data.tested]
        return sorted({*tests, *(f"{note}." for data in sources for note in data.notes)})

    @property
    def cautions(self) -> list[str]:
        """What `plan` warned of. One run of each design stands for its seeds."""
        designs = list(self.settings.values())
        notes = (note for run in designs for note in run.parts.model.notes)
        return [*warnings_for(designs, "designs"), *dict.fromkeys(notes)]

    @property
    def keys_of_the_test(self) -> list[str]:
        """The settings that vary here and change the test points or their labels."""
        of_data = (key for key in self.keys if key in keys_of("data"))
        return [key for key in of_data if key not in ("noise_std", "scaling")]

    @property
    def _datasets(self) -> list[Settings]:
        if not self.runs["dataset"].count():  # which spares making all the settings
            return []
        return [run for run in self.settings.values() if run.dataset]

    @property
    def is_untrained(self) -> bool:
        return bool((self.runs["epochs"] == 0).all())

    @property
    def run_ids(self) -> list[str]:
        return self.runs["run_id"].to_list()

    def labelled(self, table: pl.DataFrame, stage: str = TRAINING) -> pl.DataFrame:
        """Put the keys before a table's rows, and each design's count of failures after them.

        A design without rows, since all its runs failed, keeps one row that says so.
        """
        failed = (
            self.failures.filter(pl.col("stage").is_in([TRAINING, stage]))
            .group_by("design_id")
            .agg(failed=pl.col("run_id").n_unique().cast(pl.Int64))
        )
        table = self.frequencies.with_data_units(table)
        joined = self.designs.join(table, "design_id", "left", maintain_order="left_right")
        joined = joined.join(failed, "design_id", "left", maintain_order="left")
        counts = [name for name in ("runs", "failed") if name in joined.columns]
        if self.without_peaks and "runs" in counts:  # they are finished, and have nothing to time
            peakless = self.runs.filter(pl.col("design_id").is_in(self.without_peaks))
            done = dict(peakless["design_id"].value_counts().rows())
            own = pl.col("design_id").replace_strict(done, default=0, return_dtype=pl.Int64)
            joined = joined.with_columns(pl.col("runs").fill_null(own))
        return joined.with_columns(pl.col(counts).fill_null(0)).select(
            pl.exclude("design_id"), "design_id"
        )


def select(source: Source, by: By = None, where: Where = None) -> Selection:
    results = results_of(source)
    filters = by_setting("where", where)
    options_id = str(filters.pop("options", ""))
    selection = Selection(results, results.runs, results.failures, list(_read_by(by)), options_id)
    if filters.keys().isdisjoint(("validating", "run_id")):  # a search chose its runs by their luck
        is_ordinary = ~pl.col("validating")
        runs, failures = selection.runs.filter(is_ordinary), selection.failures.filter(is_ordinary)
        selection = replace(selection, runs=runs, failures=failures)
    for key, wanted in filters.items():
        selection = selection.matching(key, wanted)
    if selection.runs.is_empty():
        which = "finished run that matches" if where else "finished run"
        failed = f"{len(selection.failures):,} failed"
        raise InputError(
            f"{results.location} has no {which} ({failed}); `specsweep status` says more"
        )
    return selection


def by_setting(option: str, given: Where) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f'{option} needs a dict, such as {{"encoding": "linear"}}, got {given!r}')
    return {str(key).lower(): wanted for key, wanted in (given or {}).items()}


def _names(cell: str, wanted: str) -> bool:
    return Name.read(cell).label == wanted or ("@" in wanted and cell.startswith(wanted))


def sort_key(cell: Any) -> tuple[Any, ...]:
    """Numbers as numbers, also inside lists, and names in the order of the manual."""
    if cell is None:
        return (2,)
    if not isinstance(cell, str):
        return (0, cell)
    numbers = [float(n) for n in re.findall(r"-?\d+\.?\d*(?:e[+-]?\d+)?", cell)]
    return (1, _NAME_ORDER.get(cell, len(_NAME_ORDER)), re.sub(r"[-\d.,\s]", "", cell), numbers)


def _read_by(by: By) -> Iterator[str]:
    for key in (
        key.strip().lower() for key in (by.split(",") if isinstance(by, str) else by or ())
    ):
        if key in SEEDS:
            raise InputError(f"by {key}: seeds are always pooled; keep one with where {key}=0")
        if key not in DESIGN_KEYS:
            raise InputError(f"by {key}: unknown setting; {suggestion(key, DESIGN_KEYS)}")
        yield key


def _read_filter(key: str, wanted: Any) -> list[Any]:
    """The cells that match one value, or any of a list of values."""
    if key in _OTHER_FILTERS:
        return [str(each) for each in (wanted if values.is_list(wanted) else [wanted])]
    if key not in READERS:
        raise InputError(f"where {key}: unknown setting; {suggestion(key, READERS)}")
    try:
        try:
            return [layout.cell(key, READERS[key](wanted))]
        except ValueError:
            if not values.is_list(wanted):
                raise
        return [layout.cell(key, READERS[key](each)) for each in wanted]
    except ValueError as error:
        raise InputError(Problem(str(error), f"where {key}")) from None
