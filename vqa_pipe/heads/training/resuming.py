"""The `--out` folder while training: who may write there, and the checkpoint that lets it go on."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.run import RECORD, UNFINISHED, VERSION, RunRecord, read_run, unwritable, write_whole

CHECKPOINT = "checkpoint.safetensors"
# These may change when training resumes. The digests of the data stand in for the two that name files.
_FREE = ("device", "cache_mb", "skip_missing", "word_vectors", "sentence_encoder", "head_settings")


@dataclass(frozen=True)
class Checkpoint:
    """A training as it stands after an epoch."""

    history: list[dict[str, Any]]
    state: Mapping[str, Tensor]  # the optimiser's
    kept: bytes  # the weights to save, unless a later epoch is kept


def check_folder(folder: Path) -> None:
    """Make sure, before any work, that a run can be written there without replacing anything else."""
    try:
        names = {each.name for each in folder.iterdir()} if folder.is_dir() else set()
        is_ours = names <= {CHECKPOINT + UNFINISHED} or names & {CHECKPOINT, RECORD}
        if folder.exists() and not (folder.is_dir() and is_ours):
            raise UsageError(f"{folder} exists and is not an empty folder; name a new one with --out")
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    except OSError as error:
        raise unwritable(folder, error.strerror) from None
    if RECORD not in names and not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise unwritable(folder, f"{nearest} is not a writable folder")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other trainings out of it. The lock ends with the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise unwritable(folder, error.strerror) from None
    try:
        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise VqaPipeError(f"another training is writing to {folder}") from None
        yield
    finally:
        os.close(descriptor)


def finished_run(folder: Path, planned: RunRecord) -> RunRecord | None:
    """The run that the folder already holds, which must be the planned one."""
    if not (folder / RECORD).exists():
        return None
    record = read_run(folder)
    _refuse_another(folder, "a run", _identity(record), _identity(planned))
    with suppress(OSError):
        (folder / CHECKPOINT).unlink()
    return record


def save_checkpoint(folder: Path, planned: RunRecord, checkpoint: Checkpoint) -> None:
    notes = json.dumps({"identity": _identity(planned), "history": checkpoint.history})
    tensors = {name: each.cpu().contiguous() for name, each in checkpoint.state.items()}
    tensors["kept"] = torch.frombuffer(bytearray(checkpoint.kept), dtype=torch.uint8)
    metadata = {"notes": notes, "sha256": _digest(notes, tensors)}
    write_whole(folder / CHECKPOINT, safetensors.torch.save(tensors, metadata))


def load_checkpoint(folder: Path, planned: RunRecord) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        tensors = safetensors.torch.load(path.read_bytes())
        if _digest(metadata["notes"], tensors) != metadata["sha256"]:
            raise ValueError
    except (KeyError, OSError, SafetensorError, ValueError):
        raise VqaPipeError(f"{path} is damaged; remove {folder} to train from the start") from None
    notes = json.loads(metadata["notes"])
    _refuse_another(folder, "an unfinished training", notes["identity"], _identity(planned))
    kept = tensors.pop("kept").numpy().tobytes()
    return Checkpoint(notes["history"], tensors, kept)


def _identity(record: RunRecord) -> dict[str, dict[str, str]]:
    settings = {"version": VERSION, **asdict(record.settings), **record.settings.head_settings}
    return {
        "settings": {name: str(value) for name, value in settings.items() if name not in _FREE},
        "data": dict(record.data),
    }


def _refuse_another(
    folder: Path, what: str, found: Mapping[str, Mapping[str, str]], planned: Mapping[str, Mapping[str, str]]
) -> None:
    old, new = found["settings"], planned["settings"]
    changes = [
        f"{name} {old[name]}, not {new[name]}" for name in new if old.get(name, new[name]) != new[name]
    ]
    old, new = found["data"], planned["data"]
    changes = changes or [f"other {name}" for name in {**old, **new} if old.get(name) != new.get(name)]
    if changes:
        raise UsageError(
            f"{folder} holds {what} with {'; '.join(changes)}; remove it or choose another --out"
        )


def _digest(notes: str, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(notes.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()
