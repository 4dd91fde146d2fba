"""The ways in which work goes wrong: bad input, a run that fails, a sweep that cannot go on."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """One thing to mend. `related` names other keys that share the blame."""

    message: str
    key: str | None = None
    place: str | None = None
    related: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ": ".join(part for part in (self.place, self.key, self.message) if part)


class InputError(ValueError):
    """The input cannot be used. Lists every problem found, each with its remedy."""

    def __init__(self, *problems: Problem | str) -> None:
        found = (Problem(each) if isinstance(each, str) else each for each in problems)
        self.problems = tuple(dict.fromkeys(found))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:20]]
        if len(self.problems) > 20:
            lines.append(f"... and {len(self.problems) - 20} more")
        return "\n".join(lines)


class RunError(RuntimeError):
    """A run produced numbers that cannot be trusted."""


class SweepError(RuntimeError):
    """Storage or the cluster has failed. What was written is safe."""


@contextmanager
def blamed_on(key: str) -> Iterator[None]:
    """Put the name of a setting before the problems that arise within."""
    try:
        yield
    except InputError as error:
        raise InputError(*(Problem(str(problem), key) for problem in error.problems)) from None


def chosen_from(choices: Collection[str], word: str, kind: str) -> str:
    if word.lower() not in choices:
        raise InputError(f"unknown {kind} {word!r}; {suggestion(word, choices)}")
    return word.lower()


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Point to the nearest valid name, or list them all."""
    names = list(choices)
    nearest = difflib.get_close_matches(word.lower(), names, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(names)}"


class Caution(str):
    """A note under a table that Python also raises as a warning, since a frame has no notes."""
