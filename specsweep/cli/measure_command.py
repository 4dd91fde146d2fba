"""specsweep measure"""

from typing import Annotated

import typer

from specsweep.cli.options import Address, Directory, RetryFailed, Serial, Workers
from specsweep.cli.sweeping import carry_out, exit_if_incomplete


def measure(
    directory: Directory,
    measurements: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME[={OPTIONS}]...",
            help="robustness='{directions: 50}', or your own as file.py:name",
        ),
    ],
    workers: Workers = None,
    address: Address = None,
    serial: Serial = False,
    retry_failed: RetryFailed = False,
) -> None:
    """Measure every finished run of a folder, with no need for its job or its input files."""
    from specsweep.jobs.overrides import read_items
    from specsweep.store.results import load
    from specsweep.sweep import driver, planning

    pairs = (word.partition("=") for word in measurements)
    wanted = {name: read_items(name, options or "{}")[0] for name, _, options in pairs}
    job = driver.stored_job(load(directory), wanted)
    planned = planning.plan(job, directory, retry_failed=retry_failed)
    exit_if_incomplete(carry_out(planned, workers, address, serial), planned)
