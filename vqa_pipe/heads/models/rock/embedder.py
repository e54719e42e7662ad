"""Sentences as unit vectors."""

import numpy as np
import torch

from vqa_pipe.heads.layers.sentences import TEXTS_PER_PASS, SentenceEncoder
from vqa_pipe.heads.models.rock.memory import MEMORY
from vqa_pipe.heads.models.rock.onednn import freeze_on


class Embedder(SentenceEncoder):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device)
        freeze_on(device, self._model)

    def embed(self, texts: list[str]) -> np.ndarray:
        """(len(texts), width) float32, rounded as a run stores them. Earlier calls never change them."""
        return MEMORY.recall(["vectors", self.digest, texts], lambda: self._units(texts)).astype(np.float32)

    def _units(self, texts: list[str]) -> np.ndarray:
        units = np.empty((len(texts), self.width), np.float16)
        by_length = np.argsort(list(map(len, texts)), kind="stable")
        for start in range(0, len(texts), TEXTS_PER_PASS):
            some = by_length[start : start + TEXTS_PER_PASS]
            vectors = self._embed([texts[at] for at in some]).astype(np.float32)
            units[some] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
        return units
