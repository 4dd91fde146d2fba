"""Turn the files and functions that settings name into the content that runs carry."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from specsweep.attachments import Attachment
from specsweep.circuits.pennylane.traced import attach_circuit
from specsweep.data.datasets import attach_dataset
from specsweep.data.own_target import attach_target
from specsweep.data.reading.recipe import Recipe
from specsweep.errors import InputError
from specsweep.own_code.loading import names_function
from specsweep.settings.assembly import some_inputs
from specsweep.settings.catalogue import SETTINGS
from specsweep.training.optimisers.own_optimiser import attach_optimiser

RECIPES = {
    "dataset": Recipe._fields[:-1],
    "test_dataset": Recipe._fields[:-1],
    "target": ("frequencies", "n_points"),
    "circuit": ("weights_shape", "circuit_args"),
}
"""The attachments that result folders keep, with the settings that say how each is made."""


def names_file(key: str, value: Any) -> bool:
    """Whether a setting's value is yet to be attached."""
    if key not in SETTINGS or not SETTINGS[key].names_file or isinstance(value, Attachment | None):
        return False
    return key in ("dataset", "test_dataset", "circuit") or names_function(value)


def located(source: Any, base: Path) -> Any:
    """A path as seen from `base`. A function stays what it is."""
    return str(base / Path(source).expanduser()) if isinstance(source, str) else source


class Files:
    """Reads or traces each file once. Paths are relative to `base`."""

    def __init__(self, base: Path = Path()) -> None:
        self._base = base
        self._outcomes: dict[tuple[Any, ...], Attachment | InputError] = {}

    def _once(self, attach: Callable[..., Attachment], source: Any, *recipe: Any) -> Attachment:
        """Errors are remembered too, or a bad file would be read again for every seed."""
        key = (attach, source, *recipe)
        if key not in self._outcomes:
            try:
                made = attach(located(source, self._base), *recipe)
                self._outcomes[key] = replace(made, source=located(source, self._base.absolute()))
            except InputError as error:
                self._outcomes[key] = error
        if isinstance(outcome := self._outcomes[key], InputError):
            raise InputError(*outcome.problems)
        return outcome

    def attached(self, read: Mapping[str, Any]) -> dict[str, Any]:
        stated = {key: value for key, value in read.items() if value is not None}

        def recipe(key: str) -> list[Any]:
            return [stated.get(name, SETTINGS[name].default) for name in RECIPES[key]]

        if "dataset" in stated:
            classes: tuple[Any, ...] = ()
            for key in ("dataset", "test_dataset"):
                if names_file(key, source := stated.get(key)):
                    reading = Recipe._make([*recipe(key), classes])
                    stated[key] = self._once(attach_dataset, source, key, reading)
                classes = tuple(stated["dataset"].details.get("classes", ()))
        elif names_file("target", source := stated.get("target")):
            stated["target"] = self._once(attach_target, source, *recipe("target"))
        if names_file("circuit", source := stated.get("circuit")):
            points = some_inputs(stated)
            stated["circuit"] = self._once(attach_circuit, source, *recipe("circuit"), points)
        if names_file("optimizer", source := stated.get("optimizer")):
            stated["optimizer"] = self._once(attach_optimiser, source)
        return stated
