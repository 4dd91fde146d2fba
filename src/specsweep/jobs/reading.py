"""YAML to plain values, remembering the line that each came from."""

from pathlib import Path
from typing import Any, TypeAlias

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from specsweep import limits
from specsweep.errors import InputError, Problem

Address: TypeAlias = tuple[str | int, ...]
"""Where a value stands in a job, such as ("grid", "encoding", 2)."""


class Document:
    """`content` has lower-case keys; `problems` lists the keys that appeared twice."""

    def __init__(self, source: bytes | str, name: str, *, with_lines: bool = True) -> None:
        self.places: dict[Address, str] = {}
        self.problems: list[Problem] = []
        self._name, self._with_lines = name, with_lines
        self._yaml, self._count = YAML(typ="safe", pure=True), 0
        try:
            root = self._yaml.compose(source)
            self.content = None if root is None else self._convert(root, ())
        except MarkedYAMLError as error:
            cause = " ".join(part for part in (error.context, error.problem) if part)
            message = f"not valid YAML ({cause}); check the indentation, colons and brackets"
            place = self._place(error.context_mark or error.problem_mark)
            raise InputError(Problem(message, place=place)) from None
        except YAMLError:
            raise InputError(Problem("not UTF-8 or UTF-16 text; save it so", place=name)) from None
        except RecursionError:
            raise InputError(Problem("lists nest too deeply to be a job", place=name)) from None

    @classmethod
    def read(cls, path: Path) -> "Document":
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
        return cls(source, str(path))

    def _place(self, mark: Any) -> str:
        return f"{self._name}:{mark.line + 1}" if self._with_lines else self._name

    def _convert(self, node: Node, address: Address) -> Any:
        self._count += 1
        if self._count > limits.JOB_FILE_VALUES:
            message = f"aliases expand past the limit of {limits.JOB_FILE_VALUES:,} values"
            raise InputError(Problem(message, place=self._name))
        if len(address) <= 4:
            self.places.setdefault(address, self._place(node.start_mark))
        if isinstance(node, SequenceNode):
            return [self._convert(item, (*address, i)) for i, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, address)
        if address == ("description",):  # stays text even if it looks like a number or a date
            return node.value
        try:
            return self._yaml.constructor.construct_object(node)
        except (ValueError, KeyError):  # such as an impossible date: its setting will refuse it
            return node.value

    def _mapping(self, node: MappingNode, address: Address) -> dict[str, Any]:
        content: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, place = str(key_node.value), self._place(key_node.start_mark)
            # These are keywords of the user's own function, where case counts.
            key = (
                key if "circuit_args" in (*address, self._name.rpartition(" ")[2]) else key.lower()
            )
            if key in content:
                first = self.places.get((*address, key), place)
                self.problems.append(Problem(f"is already given at {first}; keep one", key, place))
                continue
            self.places[(*address, key)] = place
            content[key] = self._convert(value_node, (*address, key))
        return content
