"""A result folder as Polars frames."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from specsweep.errors import Caution, InputError, suggestion
from specsweep.measurements import MEASUREMENTS, kind_of
from specsweep.measurements.measuring import Ids
from specsweep.notebooks import as_html
from specsweep.settings import SEEDS, Settings
from specsweep.settings.catalogue import setting_text
from specsweep.store import layout
from specsweep.store.folder import Folder
from specsweep.store.inventory import Inventory, Tally, existing_inventory
from specsweep.store.records import SearchRecord, damaged_checkpoints, stored_settings
from specsweep.store.run import Run
from specsweep.store.scanning import RUN_SCHEMA, Query, damage_error, read_sound, scan
from specsweep.store.survey import has_current_layout


class Results:
    """The runs that were finished when the folder was loaded.

    `runs` and `failures` are Polars frames, and `spectra`, `losses` and `fits` are lazy ones.

    Example:
        print(results.tally, results.run(results.runs["run_id"][0]))
    """

    def __init__(self, inventory: Inventory) -> None:
        self.inventory, self._folder = inventory, inventory.folder
        self.derived_frames: dict[Hashable, pl.DataFrame] = {}
        self._settings: dict[str, Settings] = {}
        self.location = inventory.folder.name

    def check_whole(self, table: str | None = None) -> None:
        """A damaged run is an error, never a silent gap in a table."""
        others = tuple(f"{name}/" for name in self.inventory.measured if table not in (None, name))
        if damaged := [path for path in self.inventory.damaged if not path.startswith(others)]:
            raise damage_error(self._folder, damaged)

    def _stems(self, table: str, run_ids: Collection[str] | None) -> list[str]:
        self.check_whole(table)
        measured = self.inventory.measured
        tables = ("runs", *layout.TRAJECTORIES, *measured)
        if table not in tables:
            raise InputError(f"there is no table {table!r}; {suggestion(table, tables)}")
        wanted = self._owners(table, run_ids)
        return sorted(
            stem for stem in measured.get(table, wanted) if layout.run_id_of(stem) in wanted
        )

    def _owners(self, table: str, run_ids: Collection[str] | None) -> dict[str, list[str]]:
        """These runs, by the id under which the table has their rows."""
        finished, owners = self.inventory.finished, defaultdict(list)
        is_measurement = table in self.inventory.measured
        for run_id in sorted(finished if run_ids is None else set(run_ids)):
            if is_measurement:  # a forecast is there before its run
                owners[kind_of(table).owner(Ids(run_id, finished.get(run_id, "")))].append(run_id)
            elif run_id in finished:
                owners[run_id].append(run_id)
        return owners

    def has(self, table: str, run_ids: Collection[str] | None = None) -> bool:
        return bool(self._stems(table, run_ids))

    def _required_stems(self, table: str, run_ids: Collection[str] | None) -> list[str]:
        if stems := self._stems(table, run_ids):
            return stems
        if table in self.inventory.measured and self.inventory.finished:
            asked = table if table in MEASUREMENTS else f"FILE.py:{table}"
            raise InputError(
                f"{self.location} has no {table} for these runs; `specsweep measure DIR {asked}` "
                "takes it and retrains nothing"
            )
        raise InputError(f"{self.location} has no finished run; `specsweep status` says why")

    def _paths(self, table: str, run_ids: Collection[str] | None, options_id: str) -> list[str]:
        stems = self._required_stems(table, run_ids)
        return [layout.table_file(table, stem) for stem in stems if stem.endswith(options_id)]

    def option_sets(
        self, table: str, run_ids: Collection[str] | None = None
    ) -> dict[str, list[str]]:
        """The runs that have a measurement, by the id of the options it was taken with."""
        sets: dict[str, list[str]] = {}
        owners = self._owners(table, run_ids)
        for stem in self._required_stems(table, run_ids):
            owner_id, _, options_id = stem.partition(".")
            sets.setdefault(options_id, []).extend(owners[owner_id])
        return dict(sorted(sets.items()))

    def scan(
        self, table: str, run_ids: Collection[str] | None = None, options_id: str = ""
    ) -> pl.LazyFrame:
        """Any table by name, such as "spectra" or a measurement's, for all runs or some."""
        paths = self._paths(table, run_ids, options_id)
        if table == "runs":
            return self.runs.lazy().filter(
                pl.col("run_id").is_in(list(map(layout.run_id_of, paths)))
            )
        return scan(self._folder, paths)

    def collect(
        self, table: str, query: Query, run_ids: Collection[str] | None = None, options_id: str = ""
    ) -> pl.DataFrame:
        """Apply a query to a few whole files at a time, in bounded memory, and stack the parts."""
        parts, damaged = read_sound(self._folder, self._paths(table, run_ids, options_id), query)
        if damaged:
            raise damage_error(self._folder, damaged)
        return pl.concat(parts, how="diagonal_relaxed")  # a user's columns may differ by run

    @cached_property
    def runs(self) -> pl.DataFrame:
        if not self.has("runs"):
            return pl.DataFrame(schema=RUN_SCHEMA)
        if (parts := self.inventory.whole_rows) is None:
            return self._with_newer_settings(self.collect("runs", lambda runs: runs))
        is_finished = pl.col("run_id").is_in(list(self.inventory.finished))
        return self._with_newer_settings(pl.concat(parts).filter(is_finished).sort("run_id"))

    def _with_newer_settings(self, runs: pl.DataFrame) -> pl.DataFrame:
        """Runs from before a setting existed had its default, wherever it has an effect."""
        seals = self.inventory.survey.seals["runs"]
        older = [run_id for run_id, seal in seals.items() if not has_current_layout("runs", seal)]
        designs = runs.filter(pl.col("run_id").is_in(older)).unique("design_id")
        if designs.is_empty():
            return runs
        stored = designs.select("run_id", "settings").rows()
        rows = [layout.settings_row(self.settings(*each)) for each in stored]
        keys = [key for key in layout.SETTING_COLUMNS if key not in SEEDS]
        known = pl.DataFrame(rows, {key: RUN_SCHEMA[key] for key in ("design_id", *keys)})
        joined = runs.join(known, "design_id", "left", maintain_order="left")
        return joined.with_columns(pl.coalesce(key, f"{key}_right") for key in keys)[runs.columns]

    @property
    def spectra(self) -> pl.LazyFrame:
        return self.scan("spectra")

    @property
    def losses(self) -> pl.LazyFrame:
        return self.scan("losses")

    @property
    def fits(self) -> pl.LazyFrame:
        return self.scan("fits")

    @property
    def robustness(self) -> pl.LazyFrame:
        return self.scan("robustness")

    @property
    def coefficients(self) -> pl.LazyFrame:
        return self.scan("coefficients")

    @cached_property
    def failures(self) -> pl.DataFrame:
        """One row for each failed training or measurement, with its `stage` and `reason`."""
        rows = [
            layout.settings_row(self.settings(failure.run_id, failure.settings))
            | {"settings": failure.settings, "stage": failure.stage, "reason": failure.reason}
            for failure in self.inventory.failures.values()
        ]
        keys = ("run_id", "design_id", *layout.SETTING_COLUMNS, "settings")
        schema = {key: RUN_SCHEMA[key] for key in keys} | dict.fromkeys(
            ("stage", "reason"), pl.String
        )
        return pl.DataFrame(rows, schema)

    @cached_property
    def tally(self) -> Tally:
        """How many runs are done, to do and failed."""
        return self.inventory.tally()

    def status(self) -> dict[str, Any]:
        """What `specsweep status --json` prints."""
        inventory = self.inventory
        return {
            **self.tally._asdict(),
            "outdated": len(inventory.outdated),
            "fixes_missed": sorted(set(inventory.outdated.values())),
            "damaged": sorted([*inventory.damaged, *damaged_checkpoints(self._folder)]),
            "older_files": len(inventory.survey.in_older_layout),
            "unknown_tables": inventory.unknown_tables,
            "jobs": [
                {"name": job.name, "file": path, "fixed": job.fixed, "axes": list(job.axes)}
                | inventory.tally([job])._asdict()
                for path, job in inventory.jobs.items()
            ],
            "failures": [
                {"run_id": failure.run_id, "stage": failure.stage, "reason": failure.reason}
                for failure in inventory.failures.values()
            ],
        }

    def outdated_notes(self, table: str, run_ids: Collection[str] | None = None) -> list[str]:
        """What a reader must know if rows of these runs are from before a fix that touches them."""
        outdated = self.inventory.outdated
        stems = self._stems(table, run_ids) if outdated else []
        what = "runs" if table == "runs" else f"{table} measurements"
        return [
            Caution(f"OUT OF DATE: {count:,} {what} predate a fix ({reason}); run their job again.")
            for reason, count in Counter(outdated[s] for s in stems if s in outdated).items()
        ]

    def settings(self, run_id: str, text: str) -> Settings:
        """From a run's cell of the `settings` column."""
        if run_id not in self._settings:
            self._settings[run_id] = stored_settings(self._folder, run_id, text)
        return self._settings[run_id]

    def run(self, prefix: str) -> Run:
        """The finished run whose id starts like this."""
        run_id = matching_id(prefix, self.inventory.finished)
        return replace(Run.read(self._folder, run_id), origin=self.inventory)

    @property
    def search_record(self) -> SearchRecord:
        found = list(self.inventory.searches.values())
        if not found:
            raise InputError(
                f"{self.location} has no finished search; `specsweep search` makes one"
            )
        if len(found) > 1:
            names = " and ".join(sorted(record.name for record in found))
            raise InputError(f"{self.location} has the searches {names}; give each its own folder")
        return found[0]

    @property
    def winner(self) -> Run:
        """The design that a search chose, on the job's first seed."""
        return self.run(self.search_record.finalists[0][0])

    def __repr__(self) -> str:
        return f"<Results {self.location!r}: {self.tally}>"

    def _repr_html_(self) -> str:
        done, to_do, failed = self.tally
        heading = (
            f"Results in {self.location}: {done:,} runs done, {to_do:,} to do, {failed:,} failed"
        )
        if self.inventory.damaged:
            return as_html(heading, [], ["Some files are damaged; `specsweep status` names them."])
        rows = []
        for key in layout.SETTING_COLUMNS:
            cells = [setting_text(key, cell) for cell in self.runs[key].unique().sort()]
            if len(cells) > 1:
                listed = cells if len(cells) <= 12 else [*cells[:10], "...", cells[-1]]
                rows.append({"what varies": key, "values": ", ".join(listed)})
        reasons = Counter(failure.reason for failure in self.inventory.failures.values())
        notes = [f"{count:,} failed: {reason}" for reason, count in reasons.most_common(3)]
        measured = ", ".join(name for name, stems in self.inventory.measured.items() if stems)
        notes += [f"Measured: {measured}."] if measured else []
        return as_html(heading, rows, notes + self.outdated_notes("runs"))


def matching_id(prefix: str, run_ids: Iterable[str]) -> str:
    matches = sorted({run_id for run_id in run_ids if run_id.startswith(prefix.lower())})
    if not matches:
        raise InputError(
            f"no run's id starts with {prefix!r}; `specsweep table DIR runs` lists them"
        )
    if len(matches) > 1:
        examples = ", ".join(matches[:3])
        raise InputError(f"{len(matches)} runs start with {prefix!r} ({examples}); give more of it")
    return matches[0]


def load(location: str | os.PathLike[str]) -> Results:
    """Open a result folder, on a disk or on S3, and check every file in it.

    Example:
        results = specsweep.load("results/small")
    """
    return Results(existing_inventory(Folder(location)))
