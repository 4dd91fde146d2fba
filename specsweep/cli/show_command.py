"""specsweep show"""

import shutil
from typing import Annotated, Any

import typer

from specsweep.cli.options import Directory
from specsweep.cli.printing import say

_OUTCOME = ("train_loss", "test_loss", "seconds", "engine_used", "lightning_error")


def show(
    directory: Directory,
    prefix: Annotated[str, typer.Argument(metavar="RUN_ID_PREFIX", help="The start of a run id.")],
) -> None:
    """Print one run: its settings, provenance, circuit and any error."""
    from specsweep.circuits.pennylane.to_pennylane import drawing
    from specsweep.store.results import load, matching_id

    results = load(directory)
    inventory = results.inventory
    failures = inventory.failures.values()
    run_id = matching_id(prefix, [*inventory.finished, *(failure.run_id for failure in failures)])
    failed = [failure for failure in failures if failure.run_id == run_id]
    row = results.run(run_id).row if run_id in inventory.finished else None
    settings = results.settings(run_id, row["settings"] if row else failed[0].settings)
    parts = [f"run {run_id}, design {settings.design_id}", _section("settings", settings.record)]
    if row:
        parts.append(_section("outcome", {key: row[key] for key in _OUTCOME}))
        parts.append(_section("provenance", {k: row[k] for k in row if k.endswith("_version")}))
    if settings.parts.is_circuit:
        width = shutil.get_terminal_size().columns
        parts.append("circuit\n" + drawing(settings.parts.circuit.written, width))
    parts += [f"failed in {each.stage}: {each.reason}\n{each.traceback}" for each in failed]
    say("\n\n".join(parts))


def _section(heading: str, entries: dict[str, Any]) -> str:
    from specsweep.settings import SETTINGS
    from specsweep.values import as_text

    blanks = {key: each.when_null for key, each in SETTINGS.items() if each.null_is_a_value}
    texts = {
        k: blanks.get(k, "(no effect)") if v is None else as_text(v) for k, v in entries.items()
    }
    return "\n".join([heading, *(f"  {key:<28}{text}" for key, text in texts.items())])
