"""What a folder holds beside its tables: the jobs run into it, failures and checkpoints."""

import contextlib
import io
import json
import zipfile
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar, Self

import numpy as np

from specsweep import fixes, values
from specsweep.attachments import Attachment, content_digest
from specsweep.errors import InputError
from specsweep.measurements import recorded_measurement
from specsweep.measurements.measuring import Measurement
from specsweep.settings import Settings
from specsweep.store import layout
from specsweep.store.folder import Folder
from specsweep.store.seals import Seal, read_seal, sealed
from specsweep.training.state import Checkpoint, History, State, Witness
from specsweep.version import FORMAT_VERSION

_STATE = "optimiser."


class _NamedByHash:
    directory: ClassVar[str]

    @property
    def path(self) -> str:
        return f"{self.directory}/{values.digest(vars(self))}.json"

    def encode(self) -> bytes:
        return json.dumps(vars(self)).encode()

    @classmethod
    def decode(cls, path: str, content: bytes) -> Self:
        """It needs no seal, since its name is its hash."""
        record = cls(**json.loads(content))
        if (record.path, record.encode()) != (path, content):
            raise ValueError(path)
        return record


@dataclass(frozen=True)
class JobRecord(_NamedByHash):
    """A job as resolved. Its run ids tell `status` what is missing."""

    directory = "jobs"

    name: str
    description: str
    fixed: dict[str, Any]
    axes: dict[str, list[Any]]
    measure: dict[str, str]
    run_ids: list[str]
    subject_ids: list[str]

    def measurements(self) -> list[Measurement]:
        """Without those that this release lacks."""
        recorded = (recorded_measurement(key, options) for key, options in self.measure.items())
        return [measurement for measurement in recorded if measurement]


@dataclass(frozen=True)
class SearchRecord(_NamedByHash):
    """How a search ended. `tried` starts with the finalists, best first."""

    directory = "searches"

    name: str
    objective: str
    budget: int
    spent: float
    invalid: dict[str, int]
    failed: int
    tried: list[dict[str, Any]]
    finalists: list[list[str]]  # run ids, on the job's seeds


@dataclass(frozen=True)
class Failure:
    """`stage` is "training" or a measurement's name, and `stem` the file name that is missing."""

    run_id: str
    stage: str
    stem: str
    reason: str
    traceback: str
    settings: str
    about: str = ""  # of a measurement, so that an edit to its function has it tried again

    @classmethod
    def of(
        cls, run: Settings, measurement: Measurement | None, reason: str, trace: str = ""
    ) -> Failure:
        if measurement is None:
            return cls(run.run_id, fixes.TRAINING, run.run_id, reason, trace, run.to_json())
        stem, about = measurement.stem(run), measurement.about(run)
        return cls(run.run_id, measurement.table, stem, reason, trace, run.to_json(), about)

    @property
    def path(self) -> str:
        return failure_path(self.stem)

    def encode(self) -> bytes:
        seal = Seal(FORMAT_VERSION, fixes.numerics_version())
        return sealed(self.path, json.dumps(vars(self) | {"seal": seal.blank}).encode())

    @classmethod
    def decode(cls, path: str, content: bytes) -> Failure:
        fields = json.loads(content)
        if read_seal(path, content):  # format 1 has none
            del fields["seal"]
        return cls(**fields)


def failure_path(stem: str) -> str:
    return f"failures/{stem}.json"


type Record = JobRecord | SearchRecord | Failure


def write_record(folder: Folder, record: Record) -> None:
    folder.write(record.path, record.encode())


def _read_all(folder: Folder, directory: str, suffix: str) -> dict[str, bytes]:
    """The files of a directory that have names of ours, by path."""

    def read(path: str) -> bytes | None:
        with contextlib.suppress(FileNotFoundError):  # a running driver has just removed it
            return folder.read(path)
        return None

    stems = sorted(filter(layout.STEM.fullmatch, folder.sizes(directory, suffix)))
    paths = [f"{directory}/{stem}{suffix}" for stem in stems]
    try:
        contents = folder.map(read, paths)
    except OSError as error:
        raise folder.unreadable(error) from None
    return {path: each for path, each in zip(paths, contents, strict=True) if each is not None}


def read_records[Kind: Record](
    folder: Folder, directory: str, kind: type[Kind]
) -> tuple[dict[str, Kind], list[str]]:
    """The whole records by path, and the paths of the damaged ones."""
    whole: dict[str, Any] = {}
    damaged = []
    for path, content in _read_all(folder, directory, ".json").items():
        try:
            whole[path] = kind.decode(path, content)
        except ValueError, TypeError, KeyError:
            damaged.append(path)
    return whole, damaged


def checked_attachments(folder: Folder) -> tuple[set[str], list[str]]:
    """The digests of the whole attachments, and the paths of the damaged ones."""
    whole, damaged = set(), []
    for path, content in _read_all(folder, "inputs", "").items():
        digest = content_digest(content)
        if path == layout.attachment_file(digest):
            whole.add(digest)
        else:
            damaged.append(path)
    return whole, damaged


def write_attachment(folder: Folder, attachment: Attachment) -> None:
    path = layout.attachment_file(attachment.digest)
    if not (folder.exists(path) and folder.read(path) == attachment.content):
        folder.write(path, attachment.content)


@lru_cache(maxsize=16)
def _attached(folder: Folder, digest: str) -> bytes:
    path = layout.attachment_file(digest)
    with contextlib.suppress(FileNotFoundError):
        if content_digest(content := folder.read(path)) == digest:
            return content
    raise InputError(f"{folder.name}/{path} is damaged or missing; running its job restores it")


def stored_settings(folder: Folder, run_id: str, text: str) -> Settings:
    """With the circuit or data that the folder keeps for them."""
    return Settings.from_json(text, partial(_attached, folder), run_id)


def checkpoint_path(run_id: str) -> str:
    return f"checkpoints/{run_id}.npz"


def encode_checkpoint(checkpoint: Checkpoint) -> bytes:
    (epoch, parameters, optimiser), history, seconds, witness = checkpoint
    arrays: dict[str, Any] = {f"{_STATE}{name}": array for name, array in optimiser.items()}
    arrays |= history._asdict() | {"epoch": epoch, "parameters": parameters, "seconds": seconds}
    if witness:
        arrays |= witness._asdict()
    buffer = io.BytesIO()
    np.savez(buffer, numerics=fixes.numerics_version(), **arrays)
    return buffer.getvalue()


def _decode_checkpoint(content: bytes) -> tuple[Checkpoint, int] | None:
    """With its numerics version. None if the archive or one of its checksums is wrong."""
    try:
        if zipfile.ZipFile(io.BytesIO(content)).testzip():
            return None
        saved = dict(np.load(io.BytesIO(content)))
        optimiser = {
            key.removeprefix(_STATE): saved[key] for key in saved if key.startswith(_STATE)
        }
        if "first" in saved:  # format 1
            optimiser = dict(zip(layout.MOMENTS, (saved["first"], saved["second"]), strict=True))
        state = State(int(saved["epoch"]), saved["parameters"], optimiser)
        history = History(*(saved[key] for key in History._fields))
        witness = Witness(str(saved["engine"]), saved["gradient"]) if "engine" in saved else None
        return Checkpoint(state, history, float(saved["seconds"]), witness), int(saved["numerics"])
    except Exception:  # zipfile has a kind of error for nearly every damaged field
        return None


def damaged_checkpoints(folder: Folder) -> list[str]:
    contents = _read_all(folder, "checkpoints", ".npz")
    return [path for path, content in contents.items() if not _decode_checkpoint(content)]


def read_checkpoint(folder: Folder, run: Settings) -> Checkpoint | None:
    """None if there is no usable one, in which case the run starts earlier."""
    with contextlib.suppress(FileNotFoundError):
        if decoded := _decode_checkpoint(folder.read(checkpoint_path(run.run_id))):
            checkpoint, version = decoded
            if not fixes.missed_fix(
                (fixes.TRAINING, fixes.CHECKPOINT), version, run.record, lambda: run
            ):
                return checkpoint
    return None
