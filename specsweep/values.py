"""Readers that turn what users write into canonical values, or say what was needed."""

import contextlib
import hashlib
import json
import math
import numbers
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from specsweep.attachments import Attachment
from specsweep.errors import InputError, Problem, suggestion

type Reader[T] = Callable[[Any], T]

_MULTIPLE_OF_PI = re.compile(r"([+-]?)(\d+\.?\d*|\.\d+)?\*?(?:pi|π)(?:/([1-9]\d*\.?\d*))?")
_NUMERAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_WITH_COMMAS = re.compile(r"[+-]?\d+(,\d+)+(\.\d*)?")
_GROUPED_BY_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")

SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
HOW_TO_WRITE_NUMBERS = "write numbers with a decimal point and no thousands separator"


class Written(float):
    """A number that remembers its spelling, since 10.000 may mean ten thousand."""

    text: str

    @classmethod
    def of(cls, text: str, value: float) -> Written:
        written = cls(value)
        written.text = text
        return written


def needs(what: str, value: Any) -> ValueError:
    if value is None or isinstance(value, bool):
        return ValueError(f"needs {what}, got {json.dumps(value)}")
    if not isinstance(value, str):
        return ValueError(f"needs {what}, got {reprlib.repr(value)}")
    message = f"needs {what}, got the text {reprlib.repr(value)}"
    if _WITH_COMMAS.fullmatch(value):
        message += f"; {HOW_TO_WRITE_NUMBERS}, and lists in brackets"
    return ValueError(message)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _as_real(value: Any) -> Any:
    """A plain int or float, also from a numeral in quotes. NaN if the value is no number."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if isinstance(value, str) and _NUMERAL.fullmatch(value.strip()):
        return int(value) if value.strip().isdecimal() else float(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return value
    return math.nan


def number(value: Any) -> float:
    real = _as_real(value)
    if not -1e308 <= real <= 1e308:
        raise needs("a finite number", value)
    return float(real) + 0.0  # -0.0 and 0.0 must hash alike


def positive(value: Any) -> float:
    if number(value) <= 0:
        raise needs("a number above 0", value)
    return number(value)


def non_negative(value: Any) -> float:
    if number(value) < 0:
        raise needs("a number that is 0 or more", value)
    return number(value)


def share(value: Any) -> float:
    if not 0 <= number(value) < 1:
        raise needs("a number from 0 to below 1", value)
    return number(value)


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in SWITCH_WORDS:
        raise needs("true or false", value)
    return SWITCH_WORDS[word]


def is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value.strip().lower() == word


def angle(value: Any) -> float:
    """A number, or a multiple of π written like `2pi` or `-pi/2`."""
    if not isinstance(value, str) or _NUMERAL.fullmatch(value.strip()):
        return number(value)
    match = _MULTIPLE_OF_PI.fullmatch(value.lower().replace(" ", ""))
    if match is None:
        raise needs("a number or a multiple of pi, such as 2pi or pi/2", value)
    sign, factor, divisor = match.groups()
    return number(float(sign + (factor or "1")) * math.pi / float(divisor or 1))


def whole(low: int, high: int) -> Reader[int]:
    def read(value: Any) -> int:
        spelling = value.text if isinstance(value, Written) else value
        if isinstance(spelling, str) and _GROUPED_BY_POINT.fullmatch(spelling):
            raise ValueError(f"the point in {spelling} may be a thousands separator; leave it out")
        real = _as_real(value)
        if not (low <= real <= high and real == int(real)):
            raise needs(f"a whole number from {low:,} to {high:,}", value)
        return int(real)

    return read


def name(choices: Iterable[str]) -> Reader[str]:
    names = tuple(choices)

    def read(value: Any) -> str:
        if isinstance(value, str) and value.strip().lower() in names:
            return value.strip().lower()
        if isinstance(value, str):
            raise ValueError(f"unknown name {reprlib.repr(value)}; {suggestion(value, names)}")
        raise needs(f"one of {', '.join(names)}", value)

    return read


def list_of[T](item: Reader[T], example: str) -> Reader[tuple[T, ...]]:
    def read(value: Any) -> tuple[T, ...]:
        if not is_list(value) or len(value) == 0:
            raise needs(f"a list in brackets, such as {example}", value)
        return tuple(item(each) for each in value)

    return read


def name_or_list[T](
    choices: Iterable[str], item: Reader[T], example: str
) -> Reader[str | tuple[T, ...]]:
    names = tuple(choices)
    read_name, read_list = name(names), list_of(item, example)

    def read(value: Any) -> str | tuple[T, ...]:
        if isinstance(value, str):
            return read_name(value)
        if not is_list(value):
            raise needs(f"{', '.join(names)} or a list in brackets, such as {example}", value)
        return read_list(value)

    return read


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError
    return value.tolist()


def keywords(value: Any) -> str:
    """The arguments of a user's function as canonical JSON, which can be hashed and stored."""
    with contextlib.suppress(TypeError, ValueError):
        given = json.loads(value) if isinstance(value, str) else value
        if isinstance(given, Mapping):
            return json.dumps(dict(given), sort_keys=True, allow_nan=False, default=_from_numpy)
    raise needs("the function's keywords with plain values, such as {depth: 3}", value)


def length_conflicts(key: str, value: Any, count: int, counted: str) -> Iterator[Problem]:
    """For a value that is a name, or a list as long as something else."""
    if not isinstance(value, str) and len(value) != count:
        message = f"needs {count} values to match {counted}, got {len(value)}"
        yield Problem(f"{message}; lists that vary together belong in cases", key)


def read_keys(
    given: Mapping[Any, Any], readers: Mapping[str, Reader[Any]], kind: str
) -> dict[str, Any]:
    """Read each value with its key's reader, or raise every problem at once."""
    read, problems = {}, []
    for written, value in given.items():
        key = str(written).lower()
        if key not in readers:
            problems.append(Problem(f"unknown {kind}; {suggestion(key, readers)}", key))
        elif key in read:
            problems.append(Problem("is given twice; keep one", key))
        else:
            try:
                read[key] = readers[key](value)
            except ValueError as error:
                problems.append(Problem(str(error), key))
    if problems:
        raise InputError(*problems)
    return read


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    is_whole = isinstance(value, float) and abs(value) < 1e15 and value.is_integer()
    return int(value) if is_whole else value


def as_text(value: Any) -> str:
    """A value as users would write it: `ladder`, `0.1`, `[1, 3]`."""
    if isinstance(value, str | Attachment):
        return str(value)
    return json.dumps(_plain(value), default=str)


def as_series(words: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def abridged(text: str) -> str:
    """A long list by its ends. Four digits of its hash tell it from others with the same ends."""
    entries = text.split(", ")
    if len(text) <= 48 or len(entries) < 5 or not text.startswith("["):
        return text
    return f"{entries[0]}, {entries[1]}, ..., {entries[-1]}@{digest(text)[:4]}"


def as_label(value: Any) -> str:
    """Like `as_text`, but for reading: `2pi`, and six digits at most."""
    if isinstance(value, str | Attachment):  # four digits tell the versions of a file apart
        return abridged(re.sub(r"(@[0-9a-f]{4})[0-9a-f]{12}$", r"\1", str(value)))
    if not isinstance(value, float) or value.is_integer():
        return abridged(as_text(value))
    turns = value / math.pi
    if not turns.is_integer():
        return f"{value:g}"
    return "pi" if turns == 1 else f"{turns:g}pi"


def digest(content: Any) -> str:
    """Sixteen hex digits that name JSON content, whatever its key order.

    The first is a letter, so that no spreadsheet or YAML reader takes an id for a number.
    """
    hashed = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    return "abcdef"[hashed.digest()[-1] % 6] + hashed.hexdigest()[:15]
