"""The `Settings` class."""

import inspect
import json
import textwrap
from collections.abc import Callable
from functools import cached_property
from typing import Any, Unpack

from specsweep import values
from specsweep.attachments import Attachment, Name, names_attachment
from specsweep.data.frequencies import as_vectors, from_vector
from specsweep.errors import InputError, Problem
from specsweep.own_code.functions import OwnFunction
from specsweep.settings.assembly import Stored, assemble
from specsweep.settings.attaching import RECIPES, Files
from specsweep.settings.catalogue import READERS, SEEDS, SETTINGS, SLOTS
from specsweep.settings.keywords import Keywords

_FOUND = ("track_frequencies", "trend")


def _described() -> str:
    entries = (
        f"{key} (default: {each.default_text}): {slot.help_of(key)}"
        for slot in SLOTS.values()
        for key, each in slot.settings.items()
    )
    lines = (
        textwrap.fill(entry.replace("`", ""), 88, subsequent_indent="    ") for entry in entries
    )
    return "\n".join(lines)


class Settings:
    __doc__ = f"""One experiment: a circuit, a target or data set, and how to train.

Each setting is a keyword and an attribute. The defaults are the paper's baseline, and None asks for
the default. A setting that has no effect on the run keeps its default, and is None in `record`.

{_described()}"""
    __signature__ = inspect.Signature(
        [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
            for key, setting in SETTINGS.items()
        ]
    )

    def __init__(self, **given: Unpack[Keywords]) -> None:
        stored = {key: value for key, value in given.items() if isinstance(value, Stored)}
        stated = {key: value for key, value in given.items() if value is not None}
        unread = {key: value for key, value in stated.items() if key not in stored}
        self._stated = Files().attached(values.read_keys(unread, READERS, "setting"))
        self.parts, self.record, self.departures = assemble(self._stated | stored)

    def __getattr__(self, key: str) -> Any:
        if key not in SETTINGS:
            raise AttributeError(f"Settings has no attribute {key!r}")
        return SETTINGS[key].default if self.record[key] is None else self.record[key]

    def __setattr__(self, key: str, value: Any) -> None:
        if key in SETTINGS:
            raise AttributeError(f"Settings never change; use settings.replace({key}=...)")
        super().__setattr__(key, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *SETTINGS]

    def replace(self, **changes: Unpack[Keywords]) -> Settings:
        """A validated copy. Defaults that follow other settings are worked out anew."""
        stated = dict(self._stated)
        # A file is read again only if it must be, since it may have changed or gone.
        for key, recipe in RECIPES.items():
            is_kept = isinstance(stated.get(key), Attachment) and key not in changes
            if is_kept and not changes.keys().isdisjoint(recipe):
                if stated[key].source is None:
                    message = f"name it again to change {' or '.join(changes.keys() & recipe)}"
                    raise InputError(Problem(message, key))
                stated[key] = stated[key].source
        return Settings(**{**stated, **changes})

    @property
    def attachments(self) -> list[Attachment]:
        """Those that a result folder keeps."""
        return [self.record[key] for key in RECIPES if isinstance(self.record[key], Attachment)]

    def identity(self, *without: str) -> dict[str, Any]:
        """What ids hash."""
        return {
            key: value.digest if isinstance(value, Attachment) else value
            for key, value in self.departures.items()
            if SETTINGS[key].in_id and key not in without
        }

    @cached_property
    def run_id(self) -> str:
        return values.digest(self.identity())

    @cached_property
    def design_id(self) -> str:
        """The id that all seeds of this experiment share."""
        return values.digest(["design", self.identity(*SEEDS)])

    @property
    def subject_id(self) -> str:
        """What a measurement of the design is of: the design, or one random layout of it."""
        if self.parts.model.has_random_layout:
            return values.digest([self.design_id, self.parts.seeds.seed])
        return self.design_id

    @property
    def following_epochs(self) -> dict[str, Any]:
        """The settings of training whose defaults may follow `epochs`, as they are in this run."""
        settings = self.parts.optimiser.settings | self.parts.schedule.settings
        return {key: self.record[key] for key, setting in settings.items() if setting.follows}

    @property
    def lineage_id(self) -> str:
        """Shared by runs of which the longer begin exactly as the shorter."""
        return values.digest(["lineage", self.identity("epochs") | self.following_epochs])

    def to_json(self) -> str:
        details = {each.digest: each.details for each in self.attachments if each.details}
        return json.dumps(
            self.record | {"details": details} if details else self.record, default=str
        )

    @classmethod
    def from_json(
        cls, text: str, fetch: Callable[[str], bytes] | None = None, run_id: str = ""
    ) -> Settings:
        """For a stored run, `fetch` gives an attachment's content by its digest."""
        record = json.loads(text)
        details = record.pop("details", {})
        for key in (key for key in RECIPES if names_attachment(record.get(key))):
            if fetch is None:
                raise InputError(Problem("is kept in the result folder; use results.run(id)", key))
            label, digest = Name.read(record[key])
            record[key] = Attachment(digest, label, fetch(digest), details.get(digest, {}))
        if (function := Name.read(record.get("optimizer") or "")).label:
            record["optimizer"] = OwnFunction(function.digest, function.label, b"")
        has_own_peaks = any(isinstance(record[key], Attachment) for key in ("dataset", "target"))
        if has_own_peaks:  # it keeps those that it had, whatever a search would find today
            tracked = record["track_frequencies"]
            record["track_frequencies"] = Stored(
                tuple(map(from_vector, as_vectors(tracked).tolist()))
            )
            record["trend"] = Stored(record.get("trend") or 0)
        settings = cls(**record)
        if has_own_peaks:
            settings._leave_out_what_was_found(run_id)
        settings._stated = settings.departures  # so that defaults go on following in `replace`
        return settings

    def _leave_out_what_was_found(self, run_id: str) -> None:
        """Only its id tells whether a stored run's peaks and trend were given or were defaults."""
        choices = _FOUND, _FOUND[:1], _FOUND[1:], ()
        found = next(
            (keys for keys in choices if values.digest(self.identity(*keys)) == run_id), ()
        )
        self.departures = {k: value for k, value in self.departures.items() if k not in found}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.run_id == other.run_id

    def __hash__(self) -> int:
        return hash(self.run_id)

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{k}={v!r}' for k, v in self.departures.items())})"
