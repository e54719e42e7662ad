"""Bottom-up-attention features, which come one picture at a time, as still images or numbered frames."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.listing import files_below
from vqa_pipe.manifests.locations import as_id, default_id, is_image
from vqa_pipe.pipeline.importing.contract import (
    Collection,
    Detections,
    Incoming,
    Request,
    bad_features,
    refuse_options,
)
from vqa_pipe.pipeline.store.part import digest

log = logging.getLogger(__name__)

UNNAMED = "object"
_FRAME_ID = re.compile(r"(?:(?P<folder>.*)/)?(?P<series>[^/]*?)[-_. ]*(?P<number>[0-9]{1,18})")


class Picture(NamedTuple):
    """`load` gives features, boxes in pixels, image_w, image_h and any of objects_id, objects_conf,
    attrs_id and attrs_conf. It raises `ValueError` or `OSError`."""

    image_id: str
    file: str
    where: str  # the file and line, for a message
    mark: str
    load: Callable[[], Mapping[str, Any]]


def files_in(source: Path, name: re.Pattern[str]) -> list[Path]:
    """The source itself or, if it is a folder, the files with such a name at any depth."""
    if not source.is_dir():
        return [source]
    return [source / file for file in files_below(str(source), Counter()) if name.fullmatch(file)]


def collect(request: Request, found: Iterable[Picture]) -> Collection:
    refuse_options(request, "bottom-up-attention", "frame_size")
    pictures = _by_id(found)
    if not pictures:
        raise UsageError(f"{request.source} holds no features")
    width = _first_width(request, pictures.values())
    fps = request.image_fps
    groups = _numbered(pictures, request.source.stem) if fps else {name: [p] for name, p in pictures.items()}
    videos = [
        Incoming(
            video_id,
            f"{frames[0].file}#{video_id}",
            digest([frame.mark for frame in frames]),
            [number / (fps or 1) for number in range(len(frames))],
            len(frames) / fps if fps else 0.0,
            partial(_read, request, frames, width),
        )
        for video_id, frames in groups.items()
    ]
    recipe = {"attributes": list(request.attribute_names)} if request.attribute_names else {}
    return Collection(videos, width, request.class_names or [UNNAMED], fps, recipe)


def _by_id(pictures: Iterable[Picture]) -> dict[str, Picture]:
    known: dict[str, Picture] = {}
    for picture in pictures:
        name = picture.image_id
        name = default_id(f"/{name}", "/") if is_image(name) else as_id(name)
        if (first := known.setdefault(name, picture)).mark != picture.mark:
            raise VqaPipeError(
                f"the image {name!r} has different features in {first.where} and {picture.where}"
            )
    return known


def _numbered(pictures: Mapping[str, Picture], unnamed: str) -> dict[str, list[Picture]]:
    """`clip_7` and `clip/frame_7` are both frame 7 of `clip`."""
    series: defaultdict[tuple[str, str], dict[int, Picture]] = defaultdict(dict)
    for name, picture in pictures.items():
        if not (match := _FRAME_ID.fullmatch(name)):
            raise UsageError(f"{picture.where}: with --image-fps, {name!r} must end in a frame number")
        frames = series[match["folder"] or "", match["series"]]
        if (first := frames.setdefault(int(match["number"]), picture)) is not picture:
            raise VqaPipeError(f"{first.where} and {picture.where} have the same frame number")
    series_in = Counter(folder for folder, _ in series)
    videos: dict[str, list[Picture]] = {}
    for (folder, name), frames in series.items():
        video_id = (folder if folder and series_in[folder] == 1 else f"{folder}/{name}".strip("/")) or unnamed
        ordered = [frames[number] for number in sorted(frames)]
        if (other := videos.setdefault(video_id, ordered)) is not ordered:
            raise VqaPipeError(f"{other[0].where} and {ordered[0].where} both start a video {video_id!r}")
    return videos


def _first_width(request: Request, pictures: Iterable[Picture]) -> int:
    """The width of the first sound picture, which also shows whether the vocabularies fit the files."""
    problem = None
    for picture in pictures:
        try:
            fields = picture.load()
            features = _detections(request, fields)["features"]
        except (ValueError, OSError) as error:
            problem = problem or f"{picture.where}: {error}"
            continue
        if features.size:
            for key, option in (("objects_id", "class_names"), ("attrs_id", "attribute_names")):
                if key in fields and not getattr(request, option):
                    log.warning("Without --%s, the files' %s are not stored", option.replace("_", "-"), key)
            return features.shape[1]
    raise VqaPipeError(problem or f"{request.source} holds no regions")


def _read(request: Request, frames: Sequence[Picture], width: int) -> Iterator[Detections]:
    for picture in frames:
        try:
            detections = _detections(request, picture.load())
        except (ValueError, OSError) as error:
            raise bad_features(picture.where, str(error)) from None
        if not len(detections["features"]):
            detections["features"] = np.zeros((0, width))
        if (found := detections["features"].shape[1]) != width:
            raise bad_features(picture.where, f"its features are {found}-d, and the first are {width}-d")
        yield detections


def _detections(request: Request, fields: Mapping[str, Any]) -> Detections:
    def numbers(key: str, *shape: int) -> np.ndarray:
        """-1 stands for any size."""
        if key not in fields:
            raise ValueError(f"it has no {key}")
        values = np.asarray(fields[key])
        if values.dtype.kind not in "fiu":
            raise ValueError(f"its {key} are not numbers")
        if not values.size and shape[:1] in ((0,), (-1,)):
            return np.zeros([max(size, 0) for size in shape])
        if values.ndim != len(shape) or any(
            n not in (-1, m) for n, m in zip(shape, values.shape, strict=True)
        ):
            raise ValueError(f"its {key} have the shape {values.shape}, not {shape}".replace("-1", "n"))
        return values

    def ids(key: str, names: Sequence[str]) -> np.ndarray:
        values = numbers(key, count)
        if wrong := [value for value in values if not 0 <= value < len(names)]:
            raise ValueError(f"its {key} include {wrong[0]}, but {len(names):,} names were given")
        return values

    def confidences(key: str) -> np.ndarray:
        return numbers(key, count) if key in fields else np.ones(count)

    boxes = numbers("boxes", -1, 4)
    count, size = len(boxes), np.array([numbers("image_w"), numbers("image_h")])
    if not (size > 0).all():
        raise ValueError(f"its image is {size[0]} by {size[1]} pixels")
    detections = {
        "features": numbers("features", count, -1),
        "boxes": boxes / np.tile(size, 2),
        "scores": confidences("objects_conf"),
        "labels": ids("objects_id", request.class_names) if request.class_names else np.zeros(count),
    }
    if request.attribute_names:
        detections["attributes"] = ids("attrs_id", request.attribute_names)
        detections["attribute_scores"] = confidences("attrs_conf")
    return detections
