"""`fetch`: put models' weights in one folder, for machines without a network."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from vqa_pipe import pretrained
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.weights import MissingWeightsError, watching
from vqa_pipe.heads.settings import TUBER, TrainSettings
from vqa_pipe.manifests.locations import is_url, redact
from vqa_pipe.manifests.outputs import writing
from vqa_pipe.pipeline.extraction.options import choose_streams
from vqa_pipe.pipeline.store.nodes import Location


def fetch(
    weights: Location,
    *,
    preset: str | None = None,
    regions: str | None = None,
    frames: str | None = None,
    motion: str | None = None,
    heads: Sequence[str] = (),
    text_models: Sequence[str] = (),
) -> dict[str, list[Path]]:
    """Fill the folder `weights`, and give each model's files there. What it has already is not fetched.

    Without a `preset`, only what is named is fetched; if nothing is, the standard preset is.
    """
    folder = _writable(weights)
    texts = dict.fromkeys([*(name for head in heads for name in _text_models_of(head)), *text_models])
    if preset is None and (regions or frames or motion or heads or text_models):
        regions, frames, motion = regions or "none", frames or "none", motion or "none"
    choices = {}
    if preset or {regions, frames, motion} != {"none"}:
        choices = choose_streams(
            preset=preset or "standard", regions=regions, frames=frames, motion=motion, weights=folder
        )

    fetched = {}
    for choice in choices.values():
        try:
            with watching(download=True) as files:
                resolve(choice)
        except MissingWeightsError as error:
            raise VqaPipeError(
                f"cannot get {choice.model}: {error.problem}. Copy the file to {folder / error.name} by "
                "hand, or choose another model; those of --preset light need only Hugging Face"
            ) from error
        fetched[choice.model] = _copy(files, folder)
    for name in texts:
        fetched[name] = _copy({f"{name}/{path.name}": path for path in _text_files(name, folder)}, folder)
    return fetched


def _writable(weights: Location) -> Path:
    if is_url(os.fspath(weights)):
        raise UsageError(f"weights go in a folder on this machine, not at {redact(os.fspath(weights))}")
    folder = Path(weights).expanduser()
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write weights to {folder}: {nearest} is not a writable folder")
    return folder


def _text_models_of(head: str) -> list[str]:
    if TrainSettings(head).head == TUBER:
        return []
    from vqa_pipe.heads.contract import head_class

    settings = head_class(head).Settings()
    return [getattr(settings, role) for role in settings.MODELS]


def _text_files(name: str, folder: Path) -> list[Path]:
    if Path(name).is_absolute() or name.startswith((".", "~")):
        raise UsageError(
            f"--text-model takes a name on Hugging Face, not the path {name}; copy that yourself"
        )
    with pretrained.loading("text model", name, "a `transformers` model"):
        return pretrained.model_files(name, folder)


def _copy(files: Mapping[str, Path], folder: Path) -> list[Path]:
    for place, source in files.items():
        if not ((folder / place).exists() and source.samefile(folder / place)):
            with writing(folder / place) as scratch:
                shutil.copyfile(source, scratch)
    return [folder / place for place in files]
