"""Write what follows from the parts' settings: the manual's tables, and the keywords for editors.

python docs/generate.py
"""

import re
from pathlib import Path

from specsweep.circuits.noise import WithNoise
from specsweep.settings.catalogue import SETTINGS, SLOTS

ROOT = Path(__file__).parents[1]
TABLE = re.compile(r"(<!-- settings of ([a-z ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
# Most settings also take text, such as 2pi, or lists.
TYPES = {int: "int | None", float: "float | str | None", bool: "bool | None", str: "Any"}


def rows(slot_name: str) -> list[str]:
    """The model's noise has a table of its own."""
    is_noise, slot = slot_name == "noise", SLOTS.get(slot_name, SLOTS["model"])
    own = WithNoise.settings if is_noise else slot.settings
    listed = [(key, each) for key, each in own.items() if is_noise or key not in WithNoise.settings]
    return [f"| `{key}` | {each.default_text} | {slot.help_of(key)} |" for key, each in listed]


def table(match: re.Match) -> str:
    lines = [line for slot in match[2].split() for line in rows(slot)]
    return "\n".join(
        [match[1] + "| setting | default | meaning |", "| --- | --- | --- |", *lines, match[3]]
    )


def keywords() -> str:
    lines = [
        '"""The keywords of `Settings`, for editors. docs/generate.py writes this file."""\n',
        "from typing import Any, TypedDict\n\n",
        "class Keywords(TypedDict, total=False):",
    ]
    lines += [f"    {key}: {TYPES.get(each.kind, 'Any')}" for key, each in SETTINGS.items()]
    return "\n".join(lines) + "\n"


def generated() -> dict[Path, str]:
    pages = (ROOT / f"docs/{name}.md" for name in ("jobs", "noise", "classical"))
    manual = {page: TABLE.sub(table, page.read_text("utf-8")) for page in pages}
    return manual | {ROOT / "specsweep/settings/keywords.py": keywords()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
