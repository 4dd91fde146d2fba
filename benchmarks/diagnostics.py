"""Time expressibility and entangling capability beside qml-essentials', on one core.

python benchmarks/diagnostics.py PYTHON_WITH_QML_ESSENTIALS
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from peers import launch
from peers.harness import timed

import specsweep

SAMPLES = 2000
CIRCUITS = [
    (4, 0, 19),
    (5, 20, 2),
]  # qubits, encoding layers, Sim circuit; the second is paper-sized

launch.hold_to_one_core()
print("| circuit | measurement | specsweep | qml-essentials | its first call | ratio | values |")
print("| --- " * 7 + "|")
for qubits, layers, number in CIRCUITS:
    command = [
        Path(sys.argv[1]).absolute(),
        launch.HERE / "time_diagnostics.py",
        *map(str, (qubits, layers, number, SAMPLES)),
    ]
    with tempfile.TemporaryDirectory() as scratch:  # the peer leaves a cache in its working folder
        environment = os.environ | {"PJRT_NPROC": "1"}
        printed = subprocess.check_output(command, cwd=scratch, env=environment, text=True)
    settings = specsweep.Settings(n_qubits=qubits, n_layers=layers, ansatz=f"sim{number}")
    for name, peer in json.loads(printed.splitlines()[-1]).items():
        options = {"pairs" if name == "expressibility" else "samples": SAMPLES}
        measure = getattr(specsweep, name)
        (_, rows), *warm = (timed(partial(measure, settings, **options)) for _ in range(6))
        seconds = statistics.median(each for each, _ in warm)
        print(
            f"| `sim{number}`, {qubits} qubits, {layers} layers | {name} | {1e3 * seconds:.1f} ms "
            f"| {1e3 * peer['seconds']:,.0f} ms | {peer['first']:.1f} s "
            f"| {peer['seconds'] / seconds:.0f}× "
            f"| {rows[name].item():.3f}, {peer['value']:.3f} |",
            flush=True,
        )
