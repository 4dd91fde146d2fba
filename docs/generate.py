"""Write the tables of settings, the keywords for editors, the reference and the notebook.

python docs/generate.py
"""

import inspect
import json
import re
import textwrap
from operator import attrgetter
from pathlib import Path

import specsweep
from specsweep import plot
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


REFERENCE = {
    "One run": "train Run Run.predict Run.jacobian Run.to_pennylane",
    "Sweeps": "Job Job.load Job.override plan run load Results measure Space search",
    "Tables": "table save_table convergence convergence_times spectral_bias scaling compare scores "
    "redundancy_correlation robustness noise_response coefficient_summary",
    "Before training": "forecast redundancy trainability expressibility entangling_capability "
    "correlation",
    "Charts": " ".join(f"plot.{name}" for name in (*plot.KINDS, "save", "caption")) + " report",
    "Errors": "InputError RunError SweepError",
}
OPENING = """# Python reference

This page is generated from the docstrings, which `help` also shows. The examples run in order after
`import specsweep`, in a clone in which the quickstart has been run. [Python](python.md) is a short
tour, and [Jobs](jobs.md#settings) lists the keywords of `Settings`.
"""


def signature(name: str, item: object) -> str:
    """Without types, and with only the arguments that are meant for users."""
    shown = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(item).parameters.values()
        if each.name not in ("self", "draft", "may_exit")
    ]
    call = f"{name}{inspect.Signature(shown)}"
    return f"```text\n{textwrap.fill(call, 96, subsequent_indent='    ')}\n```"


def paragraph(text: str) -> str:
    heading, _, body = text.partition("\n")
    if heading == "Example:":
        return f"```python\n{textwrap.dedent(body)}\n```"
    if heading == "Args:":
        arguments = (re.sub(r"\s+", " ", each).strip() for each in re.split(r"\n(?= {4}\w)", body))
        return "\n".join("- `{}`: {}".format(*each.split(": ", 1)) for each in arguments)
    return f"```text\n{text.strip()}\n```" if text.startswith("    ") else text.replace("\n", " ")


def reference() -> str:
    parts = [OPENING.strip()]
    for topic, names in REFERENCE.items():
        parts.append(f"## {topic}")
        if topic == "Charts":
            parts += map(paragraph, plot.__doc__.removeprefix("Charts. ").strip().split("\n\n"))
        for name in names.split():
            item = attrgetter(name)(specsweep)
            parts.append(f"### {name}")
            if topic != "Errors" and name not in ("Run", "Results"):
                parts.append(signature(f"specsweep.{name}", item))
            parts += map(paragraph, inspect.getdoc(item).split("\n\n"))
    return "\n\n".join(parts) + "\n"


def notebook() -> str:
    """The tutorial, less the outputs that running it will give."""
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    page = re.sub(r"^```text\n.*?^```\n|^!\[[^\n]*\n", "", page, flags=re.DOTALL | re.MULTILINE)
    cells = []
    for at, text in enumerate(re.split(r"^```python\n(.*?)^```", page, flags=re.S | re.M)):
        cell = {"cell_type": "markdown", "id": f"cell-{at}", "metadata": {}}
        if at % 2:
            cell |= {"cell_type": "code", "execution_count": None, "outputs": []}
        if text.strip():
            cells.append(cell | {"source": text.strip().splitlines(keepends=True)})
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    whole = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"


def generated() -> dict[Path, str]:
    pages = (ROOT / f"docs/{name}.md" for name in ("jobs", "noise", "classical"))
    manual = {page: TABLE.sub(table, page.read_text("utf-8")) for page in pages}
    manual |= {ROOT / "docs/reference.md": reference(), ROOT / "docs/tutorial.ipynb": notebook()}
    return manual | {ROOT / "specsweep/settings/keywords.py": keywords()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
