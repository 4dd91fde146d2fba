"""specsweep status"""

import json
from typing import Annotated

import typer

from specsweep.cli.options import (
    Directory,
)
from specsweep.cli.printing import say

_MOST_FAILURES = 20


def status(
    directory: Directory,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check every file, count the runs done, to do and failed, and say why those failed."""
    from specsweep.settings.catalogue import setting_text
    from specsweep.store.results import load
    from specsweep.values import as_text

    found = load(directory).status()
    if as_json:
        print(json.dumps(found, indent=2))
        return
    counts = "{done:,} done, {to_do:,} to do, {failed:,} failed"
    say(f"{directory}: {counts.format(**found)}")
    for job in found["jobs"]:
        say(f"  job {job['name']} ({job['file']}): {counts.format(**job)}")
        fixed = (
            f"{key}={setting_text(key, value, as_text)}" for key, value in job["fixed"].items()
        )
        say(f"    {', '.join([*fixed, *(f'{axis} varied' for axis in job['axes'])]) or 'defaults'}")
    for failure in found["failures"][:_MOST_FAILURES]:
        say("failed: {run_id} in {stage}: {reason}".format(**failure))
    if (more := len(found["failures"]) - _MOST_FAILURES) > 0:
        say(f"... and {more:,} more failures; --json lists all")
    for path in found["damaged"]:
        say(f"damaged: {path}; running its job again mends it")
    if found["outdated"]:
        say(f"{found['outdated']:,} runs or measurements predate a fix, and `run` redoes them:")
    for reason in found["fixes_missed"]:
        say(f"  {reason}")
    for name in found["unknown_tables"]:
        say(f"{name}: a measurement that this release lacks; it is left alone")
    if found["older_files"]:
        say(f"{found['older_files']:,} files are from an earlier release; see `specsweep upgrade`")
