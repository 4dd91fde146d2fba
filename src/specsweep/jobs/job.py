"""The `Job` class: sections as written, and the runs that they expand to."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from specsweep import values
from specsweep.errors import InputError, Problem
from specsweep.jobs.expansion import SECTIONS, Expansion
from specsweep.jobs.reading import Address, Document

_COMMAND_LINE = "command line"


class Job:
    """A validated set of runs: `Job(fixed={...}, grid={...}, cases=[...], seeds=10)`.

    `runs` holds one `Settings` for each distinct experiment, and `designs` one run of each design.
    """

    def __init__(self, name: str = "job", **sections: Any) -> None:
        self._expand(name, Path(), sections, {}, [])

    def _expand(
        self,
        name: str,
        base: Path,
        sections: dict[str, Any],
        places: dict[Address, str],
        found: list[Problem],
    ) -> "Job":
        expansion = Expansion(sections, places, found, base)
        self._base = base.absolute()  # the current folder may change before `override`
        self.name, self._sections, self._places = name, sections, places
        self.description: str = sections.get("description", "")
        self.runs, self.designs = expansion.runs, expansion.designs
        self.requests = expansion.requests
        self.fixed = expansion.fixed.settings
        self.axes = {
            key: [choice.settings if key == "cases" else choice.settings[key] for choice in choices]
            for key, choices in expansion.axes.items()
        }
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> "Job":
        """Read a job file. `overrides` are written as on the command line, such as `epochs=100`."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"needs a Job or the path of a job file, got {type(path).__name__}")
        document = Document.read(Path(path))
        sections = document.content
        if sections is None:
            raise InputError(f"{path}: the job file is empty; `seeds: 1` is one default run")
        if not isinstance(sections, dict):
            message = str(values.needs("sections such as fixed:, grid: and seeds:", sections))
            raise InputError(Problem(message, place=document.places[()]))
        for key in document.templates - set(SECTIONS):
            del sections[key]
        places = document.places | {(): str(path)}
        for section, key, value in _read_overrides(overrides, document.problems):
            sections, places = _overridden(sections, places, (section, key, value), _COMMAND_LINE)
        return cls.__new__(cls)._expand(
            Path(path).stem, Path(path).parent, sections, places, document.problems
        )

    def override(self, *, grid: Mapping[str, Any] | None = None, **fixed: Any) -> "Job":
        """A copy with settings fixed, `grid` axes set, or other `seeds`, `cases` or `measure`."""
        sections, places = self._sections, self._places
        for section, changes in (("fixed", fixed), ("grid", grid or {})):
            for key, value in changes.items():
                change = (section, key.lower(), value)
                sections, places = _overridden(sections, places, change, "override")
        return Job.__new__(Job)._expand(self.name, self._base, sections, places, [])

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        return f"<Job {self.name!r}: {len(self)} runs over {', '.join(self.axes) or 'no axis'}>"


def _read_overrides(words: Iterable[str], problems: list[Problem]) -> list[tuple[str, str, Any]]:
    changes: dict[str, tuple[str, str, Any]] = {}
    for word in words:
        written, _, text = word.partition("=")
        key = written.strip().lower()
        if not (key and text.strip()):
            message = f"needs key=value, key=a,b or key=[a,b], got {word!r}"
            problems.append(Problem(message, place=_COMMAND_LINE))
        elif key in changes:
            problems.append(Problem(f"is given twice; write {key}=a,b", key, _COMMAND_LINE))
        else:
            items = read_items(key, text)
            several = len(items) > 1 or text.rstrip().endswith(",")
            changes[key] = ("grid", key, items) if several else ("fixed", key, items[0])
    return list(changes.values())


def read_items(key: str, text: str) -> list[Any]:
    """The comma-separated values of `key=text`, read as YAML like those of a job file."""
    items = Document(f"[{text}]", f"{_COMMAND_LINE}: {key}", with_lines=False).content
    if not isinstance(items, list) or not items:
        raise InputError(Problem(f"cannot read {text!r}; check the brackets", key, _COMMAND_LINE))
    return items


def _from_here(path: Any) -> Any:
    is_path = isinstance(path, str | os.PathLike) and str(path).lower() != "none"
    return str(Path(path).expanduser().absolute()) if is_path else path


def _overridden(
    sections: dict[str, Any], places: dict[Address, str], change: tuple[str, str, Any], source: str
) -> tuple[dict[str, Any], dict[Address, str]]:
    """Put a value in a section, in place of whatever the job said about that key."""
    section, key, value = change
    if key in ("circuit", "dataset"):  # unlike the job's own, these paths are the caller's
        value = list(map(_from_here, value)) if values.is_list(value) else _from_here(value)
    replaced = {"seed", "seeds"} if key in ("seed", "seeds") else {key}

    def without(content: Any) -> Any:
        if isinstance(content, Mapping):
            return {k: v for k, v in content.items() if str(k).lower() not in replaced}
        return [without(case) for case in content] if isinstance(content, list) else content

    sections = {name: without(content) for name, content in without(sections).items()}
    places = {at: place for at, place in places.items() if replaced.isdisjoint(at)}
    if key in ("seeds", "cases", "measure", "description"):
        return sections | {key: value}, places | {(key,): source}
    if isinstance(current := sections.get(section) or {}, Mapping):
        sections[section] = {**current, key: value}
    return sections, places | {(section, key): source}
