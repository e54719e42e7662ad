"""Find a question's facts: sort its choices by prior score, shortlist by embedding, and rerank."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

import numpy as np
import torch

from vqa_pipe import pretrained
from vqa_pipe.heads.models.rock.embedder import Embedder
from vqa_pipe.heads.models.rock.knowledge import KnowledgeBase
from vqa_pipe.heads.models.rock.memory import MEMORY
from vqa_pipe.heads.models.rock.onednn import freeze_on

MOST_TOKENS = 128
PAIRS_PER_PASS = 32
RECALL_AT = (1, 5, 10, 100)


class Reranker:
    """A frozen cross-encoder. `digest` identifies its weights."""

    def __init__(self, name: str, device: torch.device) -> None:
        with pretrained.loading("reranker", name, "a cross-encoder"):
            self._model, self._tokenizer = pretrained.load(name, "AutoModelForSequenceClassification")
            if not any("SequenceClassification" in each for each in self._model.config.architectures or ()):
                raise ValueError("it has no trained layer that scores a pair of texts")
            self.digest = pretrained.weights_digest(self._model)
            freeze_on(device, self._model)
            self._score("Who?", ["Nobody."])

    def relevance(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """(len(texts),) logits."""
        return MEMORY.recall(
            ["relevance", self.digest, query, texts], lambda: self._score(query, list(texts))
        )

    @torch.no_grad()
    def _score(self, query: str, texts: list[str]) -> np.ndarray:
        scores = []
        for start in range(0, len(texts), PAIRS_PER_PASS):
            some = texts[start : start + PAIRS_PER_PASS]
            tokens = self._tokenizer(
                [query] * len(some),
                some,
                padding=True,
                truncation=True,
                max_length=MOST_TOKENS,
                return_tensors="pt",
            )
            logits = self._model(**tokens.to(self._model.device)).logits
            scores.append(logits[:, 0] if logits.shape[1] == 1 else logits.log_softmax(dim=1)[:, -1])
        return torch.cat(scores).cpu().numpy()


@dataclass(frozen=True)
class Retrieved:
    positions: np.ndarray  # (S,) of the shortlisted facts, best first
    scores: np.ndarray  # (S,) the reranker's
    query: np.ndarray  # (E,)


@dataclass(frozen=True)
class Retriever:
    base: KnowledgeBase
    embedder: Embedder
    reranker: Reranker
    shortlist: int

    def retrieve(self, question: str, choices: Sequence[str]) -> Retrieved:
        """The result does not depend on the order of the choices, nor on what else has been asked."""
        query = " ".join([question, *self.by_prior(question, choices)])
        vector = self.embedder.embed([question, query]).sum(axis=0)  # or the choices drown the question
        positions = np.argsort(-(self.base.vectors @ vector), kind="stable")[: self.shortlist]
        scores = self.reranker.relevance(query, [self.base.facts[at] for at in positions])
        order = np.argsort(-scores, kind="stable")
        return Retrieved(positions[order], scores[order], vector)

    def by_prior(self, question: str, choices: Sequence[str]) -> list[str]:
        """The choices, from the one that best answers the bare question. Ties go by the alphabet."""
        choices = sorted(choices)
        priors = self.reranker.relevance(question, choices)
        return [choices[at] for at in np.argsort(-priors, kind="stable")]

    def rank_of(self, position: int, retrieved: Retrieved) -> int:
        """From 1, among all facts. Beyond the shortlist, the embeddings' order holds."""
        order = retrieved.positions
        if position not in order:
            order = np.argsort(-(self.base.vectors @ retrieved.query), kind="stable")
        return int(np.flatnonzero(order == position)[0]) + 1


def recall(ranks: Sequence[int]) -> dict[str, Any]:
    """Recall in percent, and the median, of the right facts' ranks."""
    return {
        "questions": len(ranks),
        "recall": {str(k): 100 * fmean(rank <= k for rank in ranks) for k in RECALL_AT if ranks},
        "median_rank": median(ranks) if ranks else None,
    }
