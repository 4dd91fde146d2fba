"""Bring a folder's older files to the layout of new ones: sealed, and with every column.

Each file is replaced in one step and is valid by itself before and after, so an upgrade that is
killed loses nothing, and the next one goes on.
"""

from functools import partial

import pyarrow as pa

from specsweep.store import contents, layout, parquet
from specsweep.store.folder import Folder
from specsweep.store.inventory import Inventory
from specsweep.store.records import stored_settings
from specsweep.version import FORMAT_VERSION


def upgrade_files(inventory: Inventory) -> int:
    """Returns the number of files rewritten. Damaged ones are left for their job to redo."""
    folder, damaged = inventory.folder, set(inventory.damaged)
    runs, others = [], []
    for path in inventory.survey.in_older_layout:
        if not path.startswith("runs/"):
            others.append(path)
        elif layout.run_id_of(path) not in inventory.lacking_inputs:
            runs.append(path)
    others = [path for path in others if path not in damaged]
    folder.map(partial(_seal, folder), others)
    # A row of `runs` holds the sizes of the run's other files, so it follows them.
    sizes = {
        layout.table_file(table, stem): size
        for table in layout.TRAJECTORIES
        for stem, size in folder.sizes(table, ".parquet").items()
        if layout.table_file(table, stem) not in damaged
    }
    folder.map(partial(_complete_row, folder, sizes), runs)
    return len(others) + len(runs)


def _read(folder: Folder, path: str) -> tuple[pa.Table, int]:
    content = folder.read(path)
    return parquet.decode(content), parquet.checked(path, content).numerics_version


def _seal(folder: Folder, path: str) -> None:
    table, numerics_version = _read(folder, path)
    for name in layout.ADDED_COLUMNS.get(path.partition("/")[0], ()):
        table = table.append_column(name, pa.nulls(len(table), pa.float64()))
    folder.write(path, parquet.encode(path, table, numerics_version))


def _complete_row(folder: Folder, sizes: dict[str, int], path: str) -> None:
    table, numerics_version = _read(folder, path)
    (row,) = table.to_pylist()
    row = layout.settings_row(stored_settings(folder, row["run_id"], row["settings"])) | row
    for name in layout.TRAJECTORIES:
        column = f"{name}_bytes"
        row[column] = sizes.get(layout.table_file(name, row["run_id"]), row[column])
    row["format_version"] = FORMAT_VERSION
    folder.write(path, parquet.encode(path, contents.runs_table(row), numerics_version))
