"""Measurements side by side: whether they agree, and the Markdown tables."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_name
from peers.launch import FAILED, PEERS
from shapes import Shape

from specsweep.engines.numba.simd import REGISTER_BYTES

_TOLERANCE = {"float64": 1e-9, "float32": 1e-3}

_COSTS_LEGEND = """\
The first call, which includes compilation, and the peak memory of the process. specsweep's cache
of compiled code starts empty, so only the first row that needs a kernel pays for it."""


class Row(NamedTuple):
    shape: Shape
    precision: str
    outcomes: dict[str, dict[str, Any] | str]

    @property
    def measured(self) -> dict[str, dict[str, Any]]:
        return {name: got for name, got in self.outcomes.items() if isinstance(got, dict)}

    @property
    def differences(self) -> dict[str, float]:
        """For each peer, how far its loss or gradient lies from specsweep's."""
        peers = self.measured
        if (ours := peers.pop("specsweep", None)) is None:
            return {}

        def relative(theirs: dict[str, Any], key: str) -> float:
            return np.abs(np.subtract(theirs[key], ours[key])).max() / np.abs(ours[key]).max()

        return {
            name: float(np.maximum(relative(theirs, "loss"), relative(theirs, "gradient")))
            for name, theirs in peers.items()
        }

    @property
    def faults(self) -> list[str]:
        faults = [f"{name} failed" for name, got in self.outcomes.items() if got == FAILED]
        faults += [
            f"{name} differs from specsweep by {difference:.1e}"
            for name, difference in self.differences.items()
            if not difference <= _TOLERANCE[self.precision]  # so that NaN fails
        ]
        return [f"{self.shape.name}: {fault}" for fault in faults]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _time(got: dict[str, Any]) -> str:
    return _figure(1e3 * got["seconds"])


def _costs(got: dict[str, Any]) -> str:
    return f"{got['first_seconds']:.2f} s, {got['peak_bytes'] / 1e6:,.0f} MB"


def _cells(row: Row, names: list[str], show: Any) -> list[str]:
    outcomes = (row.outcomes.get(name, "–") for name in names)
    return [got if isinstance(got, str) else show(got) for got in outcomes]


def _verdict(row: Row) -> list[str]:
    if not row.differences:
        return ["–"] * 2
    fastest = min(row.measured[name]["seconds"] for name in row.differences)
    ratio = fastest / row.measured["specsweep"]["seconds"]
    return [f"**{_figure(ratio)}×**", f"{np.max(list(row.differences.values())):.0e}"]


def _settings(shape: Shape) -> str:
    return ", ".join(f"{key} {value}" for key, value in shape.settings.items()) or "the defaults"


def _table(header: list[str], body: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *body))


def markdown(rows: list[Row]) -> tuple[str, str]:
    """The milliseconds with the versions, and the first calls with the memory."""
    peers = [name for name in PEERS if any(name in row.outcomes for row in rows)]
    names, titles = ["specsweep", *peers], ["specsweep", *(PEERS[name] for name in peers)]
    times = _table(
        ["shape", "settings", *titles, "ratio", "difference"],
        [[r.shape.name, _settings(r.shape), *_cells(r, names, _time), *_verdict(r)] for r in rows],
    )
    costs = _table(["shape", *titles], [[r.shape.name, *_cells(r, names, _costs)] for r in rows])
    versions = dict.fromkeys(
        f"{package} {version}"
        for row in rows
        for got in row.measured.values()
        for package, version in got["versions"].items()
    )
    processor = f"`{get_host_cpu_name()}`, with {8 * REGISTER_BYTES}-bit vectors"
    machine = f"Measured on one core of {processor}.\nVersions: {', '.join(versions)}."
    return f"{times}\n\n{machine}", f"{_COSTS_LEGEND}\n\n{costs}"
