"""The characters' looks, learnt from a few photos of each. D is the image model's width."""

import base64
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice, Model
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.manifests.listing import files_below
from vqa_pipe.manifests.locations import as_id, is_image, redact
from vqa_pipe.pipeline.decoding.sampling import sample_frames

FEWEST = 2  # characters, and photos of each: with fewer, nothing shows how alike a match must be


class Looks:
    """A timm model that turns a picture of a head into a vector."""

    def __init__(self, model: str, device: str) -> None:
        self._extractor = resolve(Choice("frames", model, fps=1, whole_picture=True))
        self._device = device
        self.digest = str(self._extractor.recipe["weights_sha256"])

    @cached_property
    def _model(self) -> Model:
        return self._extractor.load(Runtime(self._device, "fp32"))

    def of(self, rgb: np.ndarray) -> np.ndarray:
        """uint8 (H, W, 3) -> (D,) of unit length."""
        height, width = self._extractor.view.scaled_size(*rgb.shape[:2])
        picture = np.array(Image.fromarray(rgb).resize((width, height), Image.Resampling.BICUBIC))
        return _unit(self._model.run(picture[None])[0]["features"][0].astype(np.float32))


@dataclass(frozen=True)
class Gallery:
    names: Sequence[str]
    vectors: np.ndarray  # (len(names), D) the mean of each one's photos, of unit length
    cosine: float  # the least for a match

    @classmethod
    def learn(cls, folder: str, looks: Looks) -> "Gallery":
        """`cosine` lies halfway between how alike a photo is to its own character and to the next best."""
        photos = {
            name: np.stack([looks.of(_read(each)) for each in files])
            for name, files in _photos(folder).items()
        }
        vectors = np.stack([_unit(each.sum(axis=0)) for each in photos.values()])
        own, rival = [], []
        for at, each in enumerate(photos.values()):
            own += [photo @ _unit(each.sum(axis=0) - photo) for photo in each]
            rival += list((each @ np.delete(vectors, at, axis=0).T).max(axis=1))
        return cls(list(photos), vectors, float(np.mean(own) + np.mean(rival)) / 2)

    def name_of(self, vector: np.ndarray) -> str | None:
        cosines = self.vectors @ vector
        return self.names[cosines.argmax()] if cosines.max() >= self.cosine else None

    def to_json(self) -> dict[str, Any]:
        packed = (base64.b64encode(each.astype("<f2").tobytes()).decode() for each in self.vectors)
        return {"cosine": round(self.cosine, 3), "characters": dict(zip(self.names, packed, strict=True))}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Gallery":
        vectors = [np.frombuffer(base64.b64decode(each), "<f2") for each in saved["characters"].values()]
        return cls(list(saved["characters"]), np.stack(vectors).astype(np.float32), saved["cosine"])


def _photos(folder: str) -> dict[str, list[str]]:
    photos = defaultdict(list)
    for file in files_below(folder, Counter()):
        if is_image(file) and "/" in file:
            photos[as_id(file.partition("/")[0])].append(f"{folder}/{file}")
    few = [name for name, files in photos.items() if len(files) < FEWEST]
    if few or len(photos) < FEWEST:
        found = f"{few[0]!r} has one photo" if few else f"it has {len(photos)}"
        raise VqaPipeError(
            f"{redact(folder)} needs a folder for each of two or more characters, with two or more photos "
            f"in each; {found}"
        )
    return photos


def _read(photo: str) -> np.ndarray:
    with closing(sample_frames(photo)) as frames:
        return next(frames).rgb


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
