"""Settings written as `key=value` on the command line."""

from collections.abc import Iterable, Iterator
from typing import Any

from specsweep.errors import InputError, Problem
from specsweep.jobs.document import Document

COMMAND_LINE = "command line"


def read_items(key: str, text: str) -> list[Any]:
    """The comma-separated values of `key=text`, read as YAML like those of a job file."""
    if text.startswith("%"):  # a date's pattern, which YAML would need in quotes
        return [text]
    items = Document(f"[{text}]", COMMAND_LINE, key).content
    if not isinstance(items, list) or not items:
        raise InputError(Problem(f"cannot read {text!r}; check the brackets", key, COMMAND_LINE))
    return items


def read_words(words: Iterable[str], problems: list[Problem]) -> Iterator[tuple[str, Any, bool]]:
    """Each key, its value or list of values, and whether there are several."""
    seen = set()
    for word in words:
        written, _, text = word.partition("=")
        key = written.strip().lower()
        if not (key and text.strip()):
            message = f"needs key=value, key=a,b or key=[a,b], got {word!r}"
            problems.append(Problem(message, place=COMMAND_LINE))
        elif key in seen:
            problems.append(Problem(f"is given twice; write {key}=a,b", key, COMMAND_LINE))
        else:
            seen.add(key)
            items = read_items(key, text)
            several = len(items) > 1 or text.rstrip().endswith(",")
            yield key, items if several else items[0], several
