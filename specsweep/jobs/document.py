"""YAML to plain values, remembering the line that each came from."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from specsweep import limits, values
from specsweep.errors import InputError, Problem

type Address = tuple[str | int, ...]
"""Where a value stands in a job, such as ("grid", "encoding", 2)."""

_MERGE = "tag:yaml.org,2002:merge"
_ODD_SPACE = re.compile(r"[\u00a0\u2000-\u200d\u202f\u205f\u2060\u3000]")
# No list has the 000 of 10,000 or the 05 of 0,05 as an item, nor spaces as in [0,5, 1,5].
_CUT_NUMBER = re.compile(r"\d+,0\d+$")
_DECIMAL_COMMAS = re.compile(r"\[\s*(-?\d+,\d+)(,\s+-?\d+,\d+)+\s*\]")


class Document:
    """`content` has lower-case keys, and `problems` lists the keys that appeared twice.

    `templates` are the top-level keys whose values are used elsewhere through an alias.
    """

    def __init__(self, text: str, name: str, key: str = "") -> None:
        """With a `key`, the text is a value of it on the command line."""
        self.places: dict[Address, str] = {}
        self.problems: list[Problem] = []
        self.templates: set[str] = set()
        self._text, self._name, self._key = text, name, key
        self._yaml, self._count = YAML(typ="safe", pure=True), 0
        try:
            root = self._yaml.compose(text)
            self._refuse_odd_spaces(root)
            self.content = None if root is None else self._convert(root, ())
        except MarkedYAMLError as error:
            self._refuse_odd_spaces(None)
            cause = " ".join(part for part in (error.context, error.problem) if part)
            message = f"not valid YAML ({cause}); check the indentation, colons and brackets"
            place = self._place(error.context_mark or error.problem_mark)
            raise InputError(Problem(message, place=place)) from None
        except YAMLError:
            raise InputError(Problem("has control characters; remove them", place=name)) from None
        except RecursionError:
            raise InputError(Problem("lists nest too deeply to be a job", place=name)) from None

    @classmethod
    def read(cls, path: Path) -> Document:
        try:
            with path.open("rb") as file:
                source = file.read(limits.JOB_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: cannot read the job file: {error.strerror}") from None
        if len(source) > limits.JOB_FILE_BYTES:
            raise InputError(
                f"{path}: larger than the limit of {limits.JOB_FILE_BYTES // 1024} KiB for a job "
                "file; use grid for regular sweeps, or build the job in Python"
            )
        try:
            return cls(source.decode(json.detect_encoding(source)), str(path))
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 or UTF-16 text; save it so") from None

    def _place(self, mark: Any) -> str:
        return self._line_place(mark.line)

    def _line_place(self, line: int) -> str:
        return f"{self._name}: {self._key}" if self._key else f"{self._name}:{line + 1}"

    def _refuse_odd_spaces(self, root: Node | None) -> None:
        """Text pasted from a page has spaces that YAML takes for letters."""
        prose = range(0)
        for key, value in root.value if isinstance(root, MappingNode) else ():
            if str(key.value).lower() == "description":
                prose = range(value.start_mark.index, value.end_mark.index)
        for match in _ODD_SPACE.finditer(self._text):
            before = self._text[: match.start()]
            line = before.rpartition("\n")[2]
            quoted = line.count('"') % 2 or line.count("'") % 2
            if not (match.start() in prose or "#" in line or quoted):
                message = (
                    f"has a {unicodedata.name(match[0]).lower()} in column {len(line) + 1}; "
                    "delete it or type an ordinary space, or put the value in quotes"
                )
                raise InputError(Problem(message, place=self._line_place(before.count("\n"))))

    def _refuse_cut_numbers(self, node: Node) -> None:
        start, end = node.start_mark.index, node.end_mark.index
        if isinstance(node, SequenceNode):
            found = _DECIMAL_COMMAS.fullmatch(self._text, start, end)
        else:
            found = _CUT_NUMBER.search(self._text, max(0, start - 20), end)
            if found and "," in node.value:  # still one piece, so its setting will refuse it
                return
        if found:
            message = (
                f"the comma in {found[0]} would separate two values; "
                f"{values.HOW_TO_WRITE_NUMBERS}, and put a space after a comma between values"
            )
            raise InputError(Problem(message, place=self._place(node.start_mark)))

    def _in_arguments(self, address: Address) -> bool:
        """Whether these are keywords of a user's own function, which are passed as written."""
        keys = (str(key) for key in (self._key, *address))
        return any(key == "circuit_args" or ":" in key for key in keys)

    def _convert(self, node: Node, address: Address) -> Any:
        self._count += 1
        if self._count > limits.JOB_FILE_VALUES:
            message = f"aliases expand past the limit of {limits.JOB_FILE_VALUES:,} values"
            raise InputError(Problem(message, place=self._name))
        if len(address) <= 4:
            self.places.setdefault(address, self._place(node.start_mark))
        if isinstance(node, MappingNode):
            return self._mapping(node, address)
        if address == ("description",) and isinstance(node, ScalarNode):
            return node.value  # stays text even if it looks like a number or a date
        self._refuse_cut_numbers(node)
        if isinstance(node, SequenceNode):
            return [self._convert(item, (*address, i)) for i, item in enumerate(node.value)]
        return self._scalar(node, address)

    def _scalar(self, node: Any, address: Address) -> Any:
        try:
            value = self._yaml.constructor.construct_object(node)
        except ValueError, KeyError:  # such as an impossible date: its setting will refuse it
            return node.value
        is_bare_word = isinstance(value, str) and not node.style
        if is_bare_word and value.lower() in values.SWITCH_WORDS and self._in_arguments(address):
            message = f"{value} may be a switch or a word; write true or false, or use quotes"
            raise InputError(Problem(message, place=self._place(node.start_mark)))
        return values.Written.of(node.value, value) if isinstance(value, float) else value

    def _mapping(self, node: MappingNode, address: Address) -> dict[str, Any]:
        content: dict[str, Any] = {}
        merged: list[Node] = []
        for key_node, value_node in node.value:
            if key_node.tag == _MERGE:
                merged += value_node.value if isinstance(value_node, SequenceNode) else [value_node]
                continue
            self._refuse_cut_numbers(key_node)
            key, place = str(key_node.value), self._place(key_node.start_mark)
            if not (":" in key or self._in_arguments(address)):
                key = key.lower()
            if key in content:
                first = self.places.get((*address, key), place)
                self.problems.append(Problem(f"is already given at {first}; keep one", key, place))
                continue
            self.places[(*address, key)] = place
            content[key] = self._convert(value_node, (*address, key))
            if not address and value_node.anchor and f"*{value_node.anchor}" in self._text:
                self.templates.add(key)
        for source in merged:
            if not isinstance(source, MappingNode):
                place = self._place(source.start_mark)
                raise InputError(Problem("needs lines of the form key: value", "<<", place))
            content = self._convert(source, address) | content
        return content
