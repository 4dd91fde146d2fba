"""The `Job` class: sections as written, and the runs that they expand to."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from specsweep.errors import InputError
from specsweep.jobs.draft import Draft
from specsweep.jobs.expansion import Expansion
from specsweep.jobs.overrides import COMMAND_LINE, read_words


def draft_of(path: str | os.PathLike[str], overrides: Iterable[str]) -> Draft:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"needs a Job or the path of a job file, got {type(path).__name__}")
    draft = Draft.read(Path(path))
    for key, value, several in read_words(overrides, draft.problems):
        draft = draft.overridden("grid" if several else "fixed", key, value, COMMAND_LINE)
    return draft


class Job:
    """A checked set of runs, with the same sections as a job file.

    `runs` holds one `Settings` for each distinct experiment, and `designs` one run of each design.

    Args:
        name: The job's name. Its results go to `results/<name>` by default.
        sections: `fixed` has the settings that all runs share, and `grid` those that vary, with a
            list of values each. `cases`, `seeds`, `measure` and `description` are optional too.

    Example:
        grid = {"encoding": ["constant", "linear"]}
        job = specsweep.Job("small", fixed=settings.departures, grid=grid, seeds=2)
    """

    def __init__(self, name: str = "job", draft: Draft | None = None, **sections: Any) -> None:
        draft = draft or Draft(sections)
        expansion = Expansion(draft)
        self._draft = replace(draft, base=draft.base.absolute())  # the current folder may change
        self.name = name
        self.description: str = draft.sections.get("description", "")
        self.runs, self.designs = expansion.runs, expansion.designs
        self.measurements = expansion.measurements
        self.fixed = expansion.fixed.settings
        self.axes = {
            key: [choice.settings if key == "cases" else choice.settings[key] for choice in choices]
            for key, choices in expansion.axes.items()
        }

    @classmethod
    def load(cls, path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Job:
        """Read a job file. `overrides` are written as on the command line, such as `epochs=100`."""
        draft = draft_of(path, overrides)
        return cls(Path(path).stem, draft)

    def override(self, *, grid: Mapping[str, Any] | None = None, **fixed: Any) -> Job:
        """A copy with settings fixed, `grid` axes set, or other `seeds`, `cases` or `measure`."""
        draft = self._draft
        for section, changes in (("fixed", fixed), ("grid", grid or {})):
            for key, value in changes.items():
                draft = draft.overridden(section, key.lower(), value, "override")
        return Job(self.name, draft)

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        return f"<Job {self.name!r}: {len(self)} runs over {', '.join(self.axes) or 'no axis'}>"
