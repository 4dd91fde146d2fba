"""One run in words, for `show`."""

import shutil
from typing import Any

from specsweep.circuits.to_pennylane import drawing
from specsweep.store.results import Results, matching_id
from specsweep.values import as_text

_OUTCOME = ("train_loss", "test_loss", "seconds", "engine_used", "lightning_error")


def _section(heading: str, entries: dict[str, Any]) -> str:
    texts = {key: "(no effect)" if v is None else as_text(v) for key, v in entries.items()}
    return "\n".join([heading, *(f"  {key:<28}{text}" for key, text in texts.items())])


def describe(results: Results, prefix: str) -> str:
    inventory = results.inventory
    failures = inventory.failures.values()
    run_id = matching_id(prefix, [*inventory.finished, *(failure.run_id for failure in failures)])
    failed = [failure for failure in failures if failure.run_id == run_id]
    row = results.run(run_id).row if run_id in inventory.finished else None
    settings = results.settings(row["settings"] if row else failed[0].settings)
    parts = [f"run {run_id}, design {settings.design_id}", _section("settings", settings.record)]
    if row:
        parts.append(_section("outcome", {key: row[key] for key in _OUTCOME}))
        parts.append(_section("provenance", {k: row[k] for k in row if k.endswith("_version")}))
    parts.append(
        "circuit\n" + drawing(settings.build_circuit(), shutil.get_terminal_size().columns)
    )
    parts += [f"failed in {each.stage}: {each.reason}\n{each.traceback}" for each in failed]
    return "\n\n".join(parts)
