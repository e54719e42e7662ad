"""ROCK's settings. Importing this loads no torch."""

from dataclasses import dataclass
from typing import ClassVar

from vqa_pipe.heads.settings import HeadSettings, View, bounded

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
REASONS, TRUE, NONE = "reasons", "true", "none"  # what `knowledge` can be, besides a file


@dataclass(frozen=True)
class RockSettings(HeadSettings):
    SOURCES: ClassVar[tuple[str, ...]] = ("knowledge", "subtitles", "captions", "faces")
    MODELS: ClassVar[tuple[str, ...]] = ("embedder", "reranker", "reader")

    knowledge: str = REASONS
    top: int = bounded(5, 1, 101)
    shortlist: int = bounded(20, 1)
    duplicates: float = bounded(0.85, 0)  # the least cosine of two facts that may be merged
    embedder: str = EMBEDDER
    reranker: str = CROSS_ENCODER
    reader: str = CROSS_ENCODER
    max_tokens: int = bounded(256, 16)
    tuned_layers: int = bounded(0, 0)
    tuning_rate: float = bounded(0.02, 0)  # as a share of the learning rate

    subtitles: str = ""
    vision: bool = True  # if not, none of the next four is used
    image: bool = True
    concepts: bool = True
    faces: str = ""
    captions: str = ""
    face_model: str = "timm/resnet50.a1_in1k"
    pictures: int = bounded(5, 1)  # of a scene, for faces and captions
    max_frames: int = bounded(16, 1)

    @property
    def retrieves(self) -> bool:
        return self.knowledge not in (TRUE, NONE)

    @property
    def view(self) -> View:
        kinds = ("frames", "motion") * self.image + ("regions",) * bool(self.concepts or self.faces)
        return View(features=self.vision, events=False, focal=False, kinds=kinds)
