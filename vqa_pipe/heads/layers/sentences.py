"""A frozen, pretrained sentence encoder."""

from collections.abc import Sequence

import numpy as np
import torch

from vqa_pipe import pretrained

MOST_TOKENS = 128
TEXTS_PER_PASS = 64


class SentenceEncoder:
    """The mean of a `transformers` model's token states. `digest` identifies its weights."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name = pretrained.lasting_name(name)
        self._vectors: dict[str, np.ndarray] = {}
        with pretrained.loading("sentence encoder", name, "a text encoder"):
            self._model, self._tokenizer = pretrained.load(self.name)
            self.digest = pretrained.weights_digest(self._model)
            self._model.to(device)
            self.width = self._embed(["What happened?"]).shape[1]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(len(texts), width) float16. Each distinct text is encoded once."""
        new = sorted(set(texts).difference(self._vectors), key=lambda text: (len(text), text))
        for start in range(0, len(new), TEXTS_PER_PASS):
            some = new[start : start + TEXTS_PER_PASS]
            self._vectors.update(zip(some, self._embed(some), strict=True))
        return np.array([self._vectors[text] for text in texts], np.float16).reshape(-1, self.width)

    @torch.no_grad()
    def _embed(self, texts: list[str]) -> np.ndarray:
        tokens = self._tokenizer(
            texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        ).to(self._model.device)
        total = (self._model(**tokens).last_hidden_state * tokens["attention_mask"].unsqueeze(2)).sum(dim=1)
        return torch.nn.functional.layer_norm(total, total.shape[1:]).half().cpu().numpy()
