"""The run folder: `weights.safetensors`, and `run.json`, which is written last and makes it a run."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.heads.vocabulary import Vocabulary

FORMAT = "vqa-pipe run"
VERSION = 1
RECORD = "run.json"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class RunRecord:
    """`settings` are complete: they name the streams and device used, and every head setting."""

    settings: TrainSettings
    features: Mapping[str, Any]  # kind -> stream name and recipe, as given to `train`
    widths: Mapping[str, int]  # kind -> D
    vocabulary: Vocabulary
    metrics: Mapping[str, Any]
    videos: Mapping[str, Sequence[str]]  # "train" and "val" -> the ids that each used


def check_folder(folder: Path) -> None:
    """Make sure, before any work, that a run can be written there without replacing anything."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"{folder} exists and is not an empty folder; remove it or choose another --out")
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    except OSError as error:
        raise VqaPipeError(f"cannot write a run to {folder}: {error.strerror}") from None
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise VqaPipeError(f"cannot write a run to {folder}: {nearest} is not a writable folder")


def write_run(folder: Path, record: RunRecord, weights: bytes) -> None:
    document = {"format": FORMAT, "version": VERSION, "weights_sha256": _digest(weights), **asdict(record)}
    text = json.dumps(document, indent=1, allow_nan=False) + "\n"
    check_folder(folder)
    unfinished = folder / f"{RECORD}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in ((folder / WEIGHTS, weights), (unfinished, text.encode())):
            with path.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        unfinished.rename(folder / RECORD)
    except OSError as error:
        raise VqaPipeError(f"cannot write a run to {folder}: {error.strerror}") from None


def read_run(folder: str | Path) -> RunRecord:
    return read_run_and_weights(folder)[0]


def read_run_and_weights(folder: str | Path) -> tuple[RunRecord, bytes]:
    """The record, and the content of the safetensors file, checked against it."""
    folder = Path(folder)
    document = _read_document(folder)
    try:
        weights = (folder / WEIGHTS).read_bytes()
    except OSError as error:
        raise damaged(folder, f"cannot read {WEIGHTS} ({error.strerror})") from None
    if _digest(weights) != document.get("weights_sha256"):
        raise damaged(folder, f"{WEIGHTS} does not match its checksum")
    try:
        return _parse(document), weights
    except UsageError as error:
        raise VqaPipeError(f"this release of vqa-pipe cannot use the run {folder}: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder, f"{RECORD} has a missing or malformed entry ({error})") from None


def damaged(folder: str | Path, cause: str) -> VqaPipeError:
    return VqaPipeError(f"the run {folder} is damaged: {cause}; restore it or train it again")


def _read_document(folder: Path) -> dict[str, Any]:
    try:
        document = json.loads((folder / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {RECORD}" if folder.is_dir() else "there is no such folder"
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
    settings, vocabulary = document["settings"], document["vocabulary"]
    streams = tuple(settings["streams"])
    if not all(isinstance(each, str) for each in vocabulary["words"] + vocabulary["answers"]):
        raise ValueError("vocabulary")
    return RunRecord(
        TrainSettings(**settings | {"streams": streams, "head_settings": dict(settings["head_settings"])}),
        dict(document["features"]),
        {kind: int(document["widths"][kind]) for kind in streams},
        Vocabulary(vocabulary["words"], vocabulary["answers"]),
        dict(document["metrics"]),
        {split: list(map(str, document["videos"][split])) for split in ("train", "val")},
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
