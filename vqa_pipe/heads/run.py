"""The run folder: the weights, any files of the head's aide, and `run.json`, which is written last."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.settings import TrainSettings

FORMAT = "vqa-pipe run"
VERSION = 1
RECORD = "run.json"
WEIGHTS = "weights.safetensors"
UNFINISHED = ".partial"


@dataclass(frozen=True)
class Epoch:
    """An entry of a run's history. Validation figures are in percent, and None without validation data."""

    number: int  # from 1
    loss: float
    validation_score: float | None
    validation_by_type: Mapping[str, float]
    validation_merit: float | None  # see `EarlyStopping`
    kept: bool  # these weights are saved, unless a later epoch is kept too
    # By the wall clock. An epoch from before these were recorded has None.
    data_seconds: float | None = None  # waiting for the next training batch
    compute_seconds: float | None = None  # in the training steps
    validation_seconds: float | None = None  # its reading included


@dataclass(frozen=True, repr=False)
class RunRecord:
    """`settings` are complete: they name the streams and device used, and every head setting."""

    settings: TrainSettings
    features: Mapping[str, Any]  # kind -> stream name and recipe, as given to `train`
    widths: Mapping[str, int]  # kind -> D, for the kinds that the head reads
    vocabulary: Vocabulary
    metrics: Mapping[str, Any]
    videos: Mapping[str, Sequence[str]]  # "train" and "val" -> the ids that each used
    data: Mapping[str, str]  # digests of what it was trained on
    context: Mapping[str, Any] = field(default_factory=dict)  # JSON on how captions and faces were found
    files: Mapping[str, str] = field(default_factory=dict)  # the aide's: name -> checksum

    def __repr__(self) -> str:
        facts = [repr(self.settings.head), *self.widths]
        if history := self.metrics.get("history"):
            facts.append(f"epoch {self.metrics['best_epoch']} of {len(history)}")
        if (score := self.metrics.get("validation_score")) is not None:
            facts.append(f"validation score {score:.1f}")
        return f"RunRecord({', '.join(facts)})"


def write_run(folder: Path, record: RunRecord, weights: bytes, files: Mapping[str, bytes]) -> None:
    record = replace(record, files={name: _digest(content) for name, content in files.items()})
    document = {"format": FORMAT, "version": VERSION, "weights_sha256": _digest(weights), **asdict(record)}
    for name, content in {**files, WEIGHTS: weights}.items():
        write_whole(folder / name, content)
    write_whole(folder / RECORD, (json.dumps(document, indent=1, allow_nan=False) + "\n").encode())


def write_whole(path: Path, content: bytes) -> None:
    """After a kill at any moment, `path` holds either all of the old content or all of the new."""
    unfinished = path.with_name(path.name + UNFINISHED)
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise unwritable(path.parent, error.strerror) from None


def read_run(folder: str | Path) -> RunRecord:
    return read_run_and_weights(folder)[0]


def read_run_and_weights(folder: str | Path) -> tuple[RunRecord, bytes]:
    """The record, and the content of the safetensors file, checked against it."""
    folder = Path(folder)
    document = _read_document(folder)
    weights = read_checked(folder, WEIGHTS, document.get("weights_sha256"))
    try:
        return _parse(document), weights
    except UsageError as error:
        raise unsupported(folder, error) from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder, f"{RECORD} has a missing or malformed entry ({error})") from None


def read_checked(folder: str | Path, name: str, checksum: str | None) -> bytes:
    try:
        content = Path(folder, Path(name).name).read_bytes()
    except OSError as error:
        raise damaged(folder, f"cannot read {name} ({error.strerror})") from None
    if _digest(content) != checksum:
        raise damaged(folder, f"{name} does not match its checksum")
    return content


def damaged(folder: str | Path, cause: str) -> VqaPipeError:
    return VqaPipeError(f"the run {folder} is damaged: {cause}; restore it or train it again")


def unsupported(folder: str | Path, cause: UsageError) -> VqaPipeError:
    return VqaPipeError(f"this release of vqa-pipe cannot use the run {folder}: {cause}")


def unwritable(folder: Path, cause: str | None) -> VqaPipeError:
    return VqaPipeError(f"cannot write a run to {folder}: {cause}")


def _read_document(folder: Path) -> dict[str, Any]:
    try:
        document = json.loads((folder / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {RECORD}" if folder.is_dir() else "there is no such folder"
        if folder.is_file():
            cause = "it is a file, and a run is a folder"
        elif (folder / "zarr.json").exists():
            cause = "it is a store, which goes after --store"
        raise VqaPipeError(f"{folder} is not a run: {cause}; `vqa-pipe train --out` makes one") from None
    except OSError as error:
        raise VqaPipeError(f"cannot read {folder / RECORD}: {error.strerror}") from None
    except ValueError:
        raise damaged(folder, f"{RECORD} is not valid JSON") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise VqaPipeError(f"{folder} is not a run: vqa-pipe did not write its {RECORD}")
    version = document.get("version")
    if not isinstance(version, int) or version < 1:
        raise damaged(folder, f"{RECORD} has no format version")
    if version > VERSION:
        raise VqaPipeError(
            f"the run {folder} has format version {version}, and this release reads up to {VERSION}; "
            "upgrade vqa-pipe"
        )
    return document


def _parse(document: Mapping[str, Any]) -> RunRecord:
    settings = document["settings"]
    streams = settings["streams"] and tuple(settings["streams"])
    return RunRecord(
        TrainSettings(**settings | {"streams": streams, "head_settings": dict(settings["head_settings"])}),
        dict(document["features"]),
        {kind: int(width) for kind, width in document["widths"].items()},
        Vocabulary(**document["vocabulary"]),
        dict(document["metrics"]),
        {split: list(map(str, document["videos"][split])) for split in ("train", "val")},
        dict(document["data"]),
        dict(document.get("context", {})),
        dict(document.get("files", {})),
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
