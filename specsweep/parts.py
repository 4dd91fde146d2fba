"""A part is a small frozen object that owns some settings and says what it can do.

    class Adam(FirstOrder):
        name = "adam"
        beta1: Annotated[float, Setting(values.share, "The decay of the first moment.")] = 0.9

A field with a `Setting` is one that users give, under the same name everywhere. Any other field is
filled in from other parts. Run ids leave out values equal to a default, so that a new setting
changes no id; for the same reason a default can never change.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform, get_args

from specsweep.errors import Problem
from specsweep.values import Reader, as_text


class Follows(NamedTuple):
    """A default that follows other settings. `value` gets them as attributes of one object."""

    description: str
    value: Callable[[Any], Any]


@dataclasses.dataclass(frozen=True)
class Setting:
    read: Reader[Any]
    help: str
    follows: Follows | None = None
    names_file: bool = False  # the value becomes an `Attachment`
    in_id: bool = True  # not if it only says how an attachment is made, whose content counts
    when_null: str = "-"  # what tables show for it
    default: Any = None  # this and `kind` are taken from the field
    kind: Any = str

    @property
    def null_is_a_value(self) -> bool:
        """Such as exact shots, and not a sign that it has no effect."""
        return self.when_null != "-"

    @property
    def default_text(self) -> str:
        if self.follows:
            return self.follows.description
        if isinstance(self.default, str | None):
            return f"`{self.default or 'none'}`"
        return as_text(self.default)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Part:
    name: ClassVar[str] = ""
    """What users call it, where one of several parts is chosen by name."""

    settings: ClassVar[dict[str, Setting]] = {}
    """Its own first, then those that it inherits."""
    fields: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)
        cls.settings, cls.fields = _settings_of(cls), frozenset(inspect.signature(cls).parameters)

    def conflicts(self) -> Iterable[Problem]:
        """What is wrong with its settings together."""
        return ()

    def idle(self) -> Iterable[str]:
        """Its settings that have no effect, given the others. They stay out of the run's id."""
        return ()

    def canonical(self) -> Self:
        """The one spelling of these settings."""
        return self


def _settings_of(part: type[Part]) -> dict[str, Setting]:
    found: dict[str, Setting] = {}
    for owner in part.__mro__:
        for key, annotation in inspect.get_annotations(owner).items():
            match get_args(annotation):
                case (kind, Setting() as setting) if key not in found:
                    default = getattr(part, key, None)
                    found[key] = dataclasses.replace(setting, default=default, kind=kind)
    return found


def by_name[Kind: Part](*kinds: type[Kind]) -> dict[str, type[Kind]]:
    return {kind.name: kind for kind in kinds}


def kinds_in(package: str, *modules: str) -> dict[str, Any]:
    """The named parts that some modules of a package define, by name."""
    kinds = []
    for module in (import_module(f"{package}.{name}") for name in modules):
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, Part) and kind.name and kind.__module__ == module.__name__:
                kinds.append(kind)
    return by_name(*kinds)
