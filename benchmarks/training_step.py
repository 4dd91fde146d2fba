"""Time a training epoch of specsweep beside one loss and gradient of each peer, on one core.

Exits with 1 if a script fails or a peer's numbers differ.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from peers import launch
from peers.comparison import Row, markdown
from peers.problems import problem
from shapes import IRREGULAR, NOISY_SHAPES, SHAPES, Shape

from specsweep import Settings

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"


def markers(options: argparse.Namespace) -> tuple[str, str]:
    name = "noisy-step" if options.noise else "training-step"
    return f"<!-- {name} -->", f"<!-- /{name} -->"


def read_options() -> argparse.Namespace:
    cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    for option, names, default in (
        ("--shapes", list({shape.name: None for shape in SHAPES + NOISY_SHAPES}), "all"),
        ("--peers", list(launch.PEERS), "those that each shape names"),
    ):
        text = f"any of {', '.join(names)} (default: {default})"
        parser.add_argument(option, nargs="+", choices=names, metavar="NAME", help=text)
    parser.add_argument(
        "--limit",
        type=float,
        default=120,
        metavar="SECONDS",
        help="the most time for one peer on one shape, with compilation (default: %(default)s)",
    )
    parser.add_argument(
        "--envs",
        type=Path,
        default=cache / "specsweep" / "peers",
        metavar="DIR",
        help="where the peers' virtual environments are kept (default: %(default)s)",
    )
    parser.add_argument("--noise", action="store_true", help="time the noisy shapes instead")
    parser.add_argument("--write", action="store_true", help=f"update the tables in {PAGE.name}")
    options = parser.parse_args()
    if not 0 < options.limit < 1e6:
        parser.error(f"--limit needs seconds between 0 and a million, got {options.limit:g}")
    opening, closing = markers(options)
    if options.write and not (PAGE.exists() and closing in PAGE.read_text().partition(opening)[2]):
        parser.error(f"--write needs {opening} and then {closing} in {PAGE}")
    return options


def compare(shape: Shape, pythons: dict[str, Path], limit: float, scratch: Path) -> Row:
    settings, path = Settings(**shape.settings), scratch / "problem.json"
    path.write_text(json.dumps(problem(shape.settings)))
    outcomes = {"specsweep": launch.measure("specsweep", Path(sys.executable), path, None)}
    for name in shape.peers:
        outcomes[name] = launch.measure(name, pythons[name], path, limit)
    row = Row(shape, settings.precision, outcomes)
    times = (f"{name} {1e3 * got['seconds']:.4g} ms" for name, got in row.measured.items())
    print(f"{shape.name}: {', '.join(times)}", file=sys.stderr)
    return row


def write(tables: str, opening: str, closing: str) -> None:
    before, _, rest = PAGE.read_text().partition(opening)
    PAGE.write_text(f"{before}{opening}\n{tables}\n{closing}{rest.partition(closing)[2]}")


def main() -> None:
    options = read_options()
    shapes = [
        shape._replace(peers=tuple(options.peers or shape.peers))
        for shape in (NOISY_SHAPES if options.noise else SHAPES)
        if not options.shapes or shape.name in options.shapes
    ]
    try:
        pythons = {
            name: launch.interpreter(name, options.envs)
            for name in dict.fromkeys(name for shape in shapes for name in shape.peers)
        }
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot install a peer: {error}\nchoose other --peers")
    launch.hold_to_one_core()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        x = np.random.default_rng(0).random(500)
        np.savetxt(IRREGULAR, np.c_[x, np.sin(20 * x)], delimiter=",", header="x,y", comments="")
        rows = [compare(shape, pythons, options.limit, Path(scratch)) for shape in shapes]
    tables, costs = markdown(rows)
    print(tables, costs, sep="\n\n")
    if faults := [fault for row in rows for fault in row.faults]:
        if options.write:
            faults.append(f"{PAGE.name} is unchanged")
        sys.exit("\n".join(faults))
    if options.write:
        write(tables, *markers(options))


if __name__ == "__main__":
    main()
