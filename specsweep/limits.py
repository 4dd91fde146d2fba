"""Sizes past which input is refused. docs/jobs.md lists them."""

QUBITS = 24
LAYERS = 10_000
POINTS = 1_000_000
FEATURES = 64
DATA_FILE_BYTES = 512 * 2**20
EPOCHS = 100_000_000
RUN_MEMORY_BYTES = 16 * 2**30
RUNS_PER_JOB = 100_000
JOB_FILE_BYTES = 256 * 2**10
JOB_FILE_VALUES = 200_000  # counted with YAML aliases expanded
