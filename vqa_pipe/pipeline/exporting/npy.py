"""A few .npy files for each video, named and placed as `video_features` does."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vqa_pipe.pipeline.exporting.contract import Job
from vqa_pipe.pipeline.exporting.names import file_names
from vqa_pipe.pipeline.store.columns import blocks

# Its folder for each model that both have, and the word that ends the features' file name.
_MOTION = {
    "i3d": ("i3d", "rgb"),
    "s3d": ("s3d", "s3d"),
    "r2plus1d_18": ("r21d/r2plus1d_18_16_kinetics", "r21d"),
}


def write(job: Job, folder: Path) -> dict[str, str]:
    names = file_names(job.store)
    places = {kind: _place(kind, recipe) for kind, recipe in job.recipes.items()}
    for video in job.videos():
        for kind in places.keys() & video.streams.keys():
            stream, (below, key) = video.streams[kind], places[kind]
            start = folder / below / names[video.video_id]
            start.parent.mkdir(parents=True, exist_ok=True)
            features = stream.arrays["features"]
            pieces = (stream.read("features", rows) for rows in blocks(features))
            _save(f"{start}_{key}.npy", "<f4", features.shape, pieces)
            times = stream.read("times") if kind == "frames" else stream.read("spans")[:, 1]
            _save(f"{start}_timestamps_ms.npy", "<f8", times.shape, [1000 * times])
            _save(f"{start}_fps.npy", "<f8", (), [np.array(stream.recipe["fps"])])
    return names


def _place(kind: str, recipe: Mapping[str, Any]) -> tuple[str, str]:
    model = recipe["model"]
    if kind == "motion" and model in _MOTION:
        return _MOTION[model]
    family = "timm" if kind == "frames" and model.startswith("timm/") else kind
    (name,) = file_names([model.removeprefix("timm/").replace("/", "_")]).values()
    return f"{family}/{name}", family


def _save(path: str, dtype: str, shape: tuple[int, ...], pieces: Iterable[np.ndarray]) -> None:
    with Path(path).open("xb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, dtype).data)
