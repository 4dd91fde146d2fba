"""A job as it was written, before it is checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from specsweep import values
from specsweep.data.datasets import is_in_memory
from specsweep.errors import InputError, Problem
from specsweep.jobs.document import Address, Document
from specsweep.own_code.loading import names_function
from specsweep.settings.attaching import located, names_file

SECTIONS = ("description", "fixed", "grid", "cases", "seeds", "measure", "search")
_SEARCH_OPTIONS = ("objective", "budget", "at_once")


@dataclass(frozen=True)
class Draft:
    """`places` says where each value stands, and paths are relative to `base`."""

    sections: dict[str, Any] = field(default_factory=dict)
    base: Path = Path()
    places: dict[Address, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Draft:
        document = Document.read(path)
        sections = document.content
        if sections is None:
            raise InputError(f"{path}: the job file is empty; `seeds: 1` is one default run")
        if not isinstance(sections, dict):
            message = str(values.needs("sections such as fixed:, grid: and seeds:", sections))
            raise InputError(Problem(message, place=document.places[()]))
        for key in document.templates - set(SECTIONS):
            del sections[key]
        return cls(sections, path.parent, document.places | {(): str(path)}, document.problems)

    def overridden(self, section: str, key: str, value: Any, place: str) -> Draft:
        """With a value in a section, in place of whatever the job said about that key."""
        value, section = _from_here(key, value), "search" if key in _SEARCH_OPTIONS else section
        if isinstance(value, Mapping) and {"from", "to"} <= set(value):
            section = "grid"
        replaced = {"seed", "seeds"} if key in ("seed", "seeds") else {key}

        def without(content: Any) -> Any:
            if isinstance(content, Mapping):
                return {k: v for k, v in content.items() if str(k).lower() not in replaced}
            return [without(case) for case in content] if isinstance(content, list) else content

        sections = {name: without(content) for name, content in without(self.sections).items()}
        places = {at: text for at, text in self.places.items() if replaced.isdisjoint(at)}
        if key in ("seeds", "cases", "measure", "description"):
            sections[key], places[key,] = value, place
        elif isinstance(current := sections.get(section) or {}, Mapping):
            sections[section], places[section, key] = {**current, key: value}, place
        return replace(self, sections=sections, places=places)


def _from_here(key: str, value: Any) -> Any:
    """Unlike a job's own paths, those of an override are the caller's."""
    if key == "measure" and isinstance(value, Mapping):
        return {located(k, Path.cwd()) if names_function(k) else k: v for k, v in value.items()}
    if isinstance(value, str | os.PathLike):
        is_path = names_file(key, value) and not values.is_word(value, "none")
        return located(os.fspath(value), Path.cwd()) if is_path else value
    if isinstance(value, list | tuple) and not (key.endswith("dataset") and is_in_memory(value)):
        return [_from_here(key, item) for item in value]
    return value
