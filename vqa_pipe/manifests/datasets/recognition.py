"""Which files hold the questions, and in which format."""

import re
from collections.abc import Sequence
from pathlib import Path

from vqa_pipe import plugins
from vqa_pipe.errors import UsageError
from vqa_pipe.manifests.actions.formats import FORMATS
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.manifests.datasets.files import QaFile, file_beside, files_by_depth, may_be_folder
from vqa_pipe.manifests.envqa import QUESTION_FILES
from vqa_pipe.manifests.locations import MEDIA_SUFFIXES, base_name, is_url, redact, suffix
from vqa_pipe.manifests.tables import TABLE_SUFFIXES

Recognised = tuple[str, QaFile]  # the format's name, and the file

_WANTED = "the questions go in a table with the columns video_id, question and answer"
_SPLIT_ORDER = ("train", "val", "test", None)


def question_files(location: str, format: str | None, need_answers: bool) -> list[Recognised]:
    """The file at the location or, for a dataset's folder, its question files with train first."""
    if format is not None and not DATASETS.knows(format):
        raise _unknown(format)
    if suffix(location) in MEDIA_SUFFIXES:
        raise UsageError(f"{redact(location)} is a video or a picture; {_WANTED}")
    paths = [location]
    if may_be_folder(location):
        # Env-QA's names are fixed, so they are found even where a folder cannot be listed.
        if fixed := [file for name in QUESTION_FILES if (file := file_beside(location, name))]:
            paths = fixed
        elif found := _in_folder(location, format, need_answers):
            return _one_dataset(location, found)
        elif not is_url(location):
            raise _no_questions(location, format)
    files = [QaFile(path, need_answers) for path in paths]
    return [(format or _format_of(file), file) for file in files]


def _unknown(format: str) -> UsageError:
    if format in FORMATS:
        return UsageError(f"--format {format} is for action tubes, which only train and evaluate read")
    if f".{format.lower()}" in TABLE_SUFFIXES:
        return UsageError(f"--format names a dataset, not a type of file; leave it out for a plain {format}")
    return plugins.unknown("format", format, DATASETS.names())


def _no_questions(folder: str, format: str | None) -> UsageError:
    for mark, what, option in ("zarr.json", "a store", "--store"), ("run.json", "a run", "--run"):
        if Path(folder, mark).exists():
            return UsageError(f"{folder} is {what}, which goes after {option}; {_WANTED}")
    wanted = f"the {format} format" if format else "a known dataset"
    return UsageError(f"{folder} is a folder without unpacked question files of {wanted}; name a file")


def _format_of(file: QaFile) -> str:
    return next(name for name, dataset in DATASETS.items() if dataset.recognises(file))


def _in_folder(folder: str, format: str | None, need_answers: bool) -> list[Recognised]:
    """The shallowest files that have a dataset's names, and its columns too unless none has."""
    for paths in files_by_depth(folder):
        named = [
            QaFile(path, need_answers, folder)
            for path in paths
            if any(_is_named_for(name, path) for name in ([format] if format else DATASETS))
        ]
        recognised = [(_format_of(file), file) for file in named]
        found = [(name, file) for name, file in recognised if _is_named_for(name, file.location)]
        if format:
            found = [each for each in found if each[0] == format] or [(format, file) for file in named]
        if found:
            return found
    return []


def _is_named_for(format: str, path: str) -> bool:
    pattern = DATASETS[format].files
    return bool(pattern and re.fullmatch(rf"(?:{pattern})(?:\.gz)?", base_name(path).lower()))


def _one_dataset(folder: str, found: Sequence[Recognised]) -> list[Recognised]:
    formats = sorted({name for name, _ in found})
    if len(formats) > 1:
        raise UsageError(f"{redact(folder)} holds {', '.join(formats)}; choose one with --format")
    by_split: dict[str | None, Recognised] = {}
    for name, file in found:
        _, first = by_split.setdefault(file.split, (name, file))
        if first is not file:
            both = f"{redact(first.location)} and {redact(file.location)}"
            raise UsageError(f"both {both} hold {file.split or 'the'} questions; name one, or move one away")
    return [by_split[split] for split in _SPLIT_ORDER if split in by_split]
