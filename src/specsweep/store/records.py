"""What a folder holds beside its tables: the jobs run into it, failures and checkpoints."""

import contextlib
import io
import json
import zipfile
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from specsweep import values
from specsweep.attachments import Attachment
from specsweep.errors import InputError
from specsweep.measurements import Request
from specsweep.settings import Settings
from specsweep.store import layout
from specsweep.store.folder import Folder
from specsweep.training.state import Checkpoint, History, State
from specsweep.version import NUMERICS_VERSION

TRAINING = "training"


@dataclass(frozen=True)
class JobRecord:
    """A job as resolved. Its run ids tell `status` what is missing."""

    name: str
    description: str
    fixed: dict[str, Any]
    axes: dict[str, list[Any]]
    measure: dict[str, str]
    run_ids: list[str]
    subject_ids: list[str]

    @property
    def requests(self) -> list[Request]:
        return [Request(*entry) for entry in self.measure.items()]

    @property
    def path(self) -> str:
        return f"jobs/{values.digest(asdict(self))}.json"


@dataclass(frozen=True)
class Failure:
    """`stage` is "training" or a measurement's name, and `stem` the file name that is missing."""

    run_id: str
    stage: str
    stem: str
    reason: str
    traceback: str
    settings: str

    @classmethod
    def of(cls, run: Settings, request: Request | None, reason: str, trace: str = "") -> "Failure":
        stage, stem = (request.name, request.stem(run)) if request else (TRAINING, run.run_id)
        return cls(run.run_id, stage, stem, reason, trace, run.to_json())

    @property
    def path(self) -> str:
        return failure_path(self.stem)


Record = TypeVar("Record", JobRecord, Failure)


def failure_path(stem: str) -> str:
    return f"failures/{stem}.json"


def write_record(folder: Folder, record: Record) -> None:
    folder.write(record.path, json.dumps(asdict(record)).encode())


def read_records(folder: Folder, directory: str, kind: type[Record]) -> dict[str, Record]:
    records = {}
    for stem in sorted(folder.sizes(directory, ".json")):
        path = f"{directory}/{stem}.json"
        try:
            records[path] = kind(**json.loads(folder.read(path)))
        except FileNotFoundError:  # a running driver has just cleared this failure
            continue
        except OSError as error:
            raise folder.unreadable(error) from None
        except (ValueError, TypeError):
            raise InputError(
                f"{folder.name}/{path}: not a record that specsweep can read; move it away "
                "(it holds no results)"
            ) from None
    return records


def write_attachment(folder: Folder, attachment: Attachment) -> None:
    path = layout.attachment_file(attachment.digest)
    if not (folder.exists(path) and folder.read(path) == attachment.content):
        folder.write(path, attachment.content)


@lru_cache(maxsize=16)
def _attached(folder: Folder, digest: str) -> bytes:
    path = layout.attachment_file(digest)
    with contextlib.suppress(FileNotFoundError):
        if Attachment.of("", content := folder.read(path)).digest == digest:
            return content
    raise InputError(f"{folder.name}/{path} is damaged or missing; running its job restores it")


def stored_settings(folder: Folder, text: str) -> Settings:
    """With the circuit or data that the folder keeps for them."""
    return Settings.from_json(text, partial(_attached, folder))


def checkpoint_path(run_id: str) -> str:
    return f"checkpoints/{run_id}.npz"


def encode_checkpoint(checkpoint: Checkpoint) -> bytes:
    buffer = io.BytesIO()
    arrays = checkpoint.state._asdict() | checkpoint.history._asdict()
    np.savez(buffer, seconds=checkpoint.seconds, numerics=NUMERICS_VERSION, **arrays)
    return buffer.getvalue()


def read_checkpoint(folder: Folder, run_id: str) -> Checkpoint | None:
    """None if there is no usable one, in which case the run starts earlier."""
    try:
        saved = dict(np.load(io.BytesIO(folder.read(checkpoint_path(run_id)))))
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
        return None
    if saved["numerics"] != NUMERICS_VERSION:
        return None
    state = State(int(saved["epoch"]), *(saved[key] for key in State._fields[1:]))
    return Checkpoint(
        state, History(*map(saved.__getitem__, History._fields)), float(saved["seconds"])
    )
