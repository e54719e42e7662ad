"""ROCK's aide: it keeps the knowledge base, finds each question's facts, and has BERT read them."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.data.vocabulary import WORDS_PER_NAME, Vocabulary
from vqa_pipe.heads.models.rock.choosing import Chooser, sorted_choices
from vqa_pipe.heads.models.rock.embedder import Embedder
from vqa_pipe.heads.models.rock.knowledge import KnowledgeBase
from vqa_pipe.heads.models.rock.reader import FIRST_FACT, Page, Reader
from vqa_pipe.heads.models.rock.retrieval import Reranker, Retrieved, Retriever, recall
from vqa_pipe.heads.models.rock.settings import REASONS, TRUE, RockSettings
from vqa_pipe.manifests.facts import read_facts
from vqa_pipe.manifests.frame_tables import faces_of
from vqa_pipe.manifests.question import Question

log = logging.getLogger(__name__)

READINGS_PER_LOG = 500


@dataclass(frozen=True)
class Notes:
    """For B questions with up to C choices, P passages and N characters. `reader` describes a reading."""

    reader: Reader
    pages: Sequence[Page]
    readings: Tensor | None  # (B, C, F) float16; None if the reader is tuned, and so reads at every step
    present: Tensor  # (B, P)
    relevance: Tensor  # (B, P) the reranker's score of each fact, and otherwise 0
    faces: Tensor  # (B, N, 3) word ids of the names
    face_counts: Tensor  # (B, N); 0 for padding


class Librarian(Chooser):
    def __init__(self, settings: RockSettings, device: torch.device) -> None:
        super().__init__(settings, device)
        self._settings, self._device = settings, device
        self.reader = Reader(settings.reader, settings.max_tokens, device)
        self.tuned = self.reader.top_weights(settings.tuned_layers)
        self.models["reader"] = self.reader.digest
        self._retriever: Retriever | None = None
        if settings.retrieves:
            embedder, reranker = Embedder(settings.embedder, device), Reranker(settings.reranker, device)
            self.models |= {"embedder": embedder.digest, "reranker": reranker.digest}
            self._retriever = Retriever(
                KnowledgeBase(), embedder, reranker, max(settings.shortlist, settings.top)
            )
        self._retrieved: dict[tuple[str, tuple[str, ...]], Retrieved] = {}
        self._readings: dict[Page, np.ndarray] = {}

    def prepare(self, table: Sequence[Question], used: Sequence[Question]) -> None:
        super().prepare(table, used)
        knowledge = self._settings.knowledge
        if knowledge in (REASONS, TRUE) and not any(map(_reason, used)):
            raise UsageError(
                "the questions have no `reason` column to take knowledge from; give --set knowledge=FILE, "
                "or --set knowledge=none"
            )
        if self._retriever:
            self._learn(list(map(_reason, table)) if knowledge == REASONS else read_facts(knowledge))

    def inputs(self, used: Sequence[Question]) -> dict[str, Any]:
        reasons = list(map(_reason, used)) if self._settings.knowledge == TRUE else []
        return {
            "knowledge": self._retriever.base.facts if self._retriever else reasons,
            "subtitles, captions or faces": [(*self._context(each), self._faces(each)) for each in used],
        }

    def texts(self, train: Sequence[Question]) -> list[str]:
        return [name for question in train for name in self._faces(question)]

    def files(self) -> dict[str, bytes]:
        return self._retriever.base.to_files() if self._retriever else {}

    def restore(self, files: Mapping[str, bytes], changed: Collection[str]) -> None:
        if "knowledge" in changed and not (files and self._retriever):
            raise UsageError(
                "--set knowledge takes a file or `reasons` here, for a run trained with one of those"
            )
        if "knowledge" in changed and self._settings.knowledge != REASONS:
            self._learn(read_facts(self._settings.knowledge))
        elif self._retriever:
            self._retriever = replace(self._retriever, base=KnowledgeBase.from_files(files))

    def expect(self, questions: Sequence[Question]) -> None:
        super().expect(questions)
        if self._settings.knowledge == REASONS:
            self._learn(list(map(_reason, questions)))
        elif self._settings.knowledge == TRUE and questions and not any(map(_reason, questions)):
            raise VqaPipeError("the run reads each question's true `reason`, and these questions have none")

    def consult(self, questions: Sequence[Question], vocabulary: Vocabulary) -> Notes:
        pages = list(map(self._page, questions))
        relevance = torch.zeros(len(pages), FIRST_FACT + self._settings.top)
        faces = list(map(self._faces, questions))
        counts = torch.zeros(len(pages), max(map(len, faces)))
        names = torch.zeros(*counts.shape, WORDS_PER_NAME, dtype=torch.int64)
        for row, question in enumerate(questions):
            if self._retriever:
                scores = self._retrieve(question).scores[: self._settings.top]
                relevance[row, FIRST_FACT : FIRST_FACT + len(scores)] = torch.from_numpy(scores)
            seen = faces[row]
            names[row, : len(seen)] = torch.from_numpy(vocabulary.name_ids(seen))
            counts[row, : len(seen)] = torch.tensor(list(seen.values()))
        readings = None
        if not self._settings.tuned_layers:
            readings = pad_sequence(list(map(self._read, pages)), batch_first=True).to(self._device)
        present = torch.tensor([list(map(bool, page.passages)) for page in pages])
        others = (each.to(self._device) for each in (present, relevance, names, counts))
        return Notes(self.reader, pages, readings, *others)

    def knowledge(self, question: Question) -> tuple[str, ...]:
        if self._retriever:
            positions = self._retrieve(question).positions[: self._settings.top]
            return tuple(self._retriever.base.facts[at] for at in positions)
        return (_reason(question),) if self._settings.knowledge == TRUE and _reason(question) else ()

    def report(self, questions: Sequence[Question]) -> dict[str, Any]:
        reasoned = list(filter(_reason, questions))
        if not (reasoned and (retriever := self._retriever)):
            return {}
        places = ((each, retriever.base.position_of(_reason(each))) for each in reasoned)
        ranks = [retriever.rank_of(at, self._retrieve(each)) for each, at in places if at is not None]
        counts = {"facts": len(retriever.base.facts), "reason_not_in_base": len(reasoned) - len(ranks)}
        return {"retrieval": recall(ranks) | counts}

    def _learn(self, facts: Sequence[str]) -> None:
        assert self._retriever is not None
        base = self._retriever.base.extended(facts, self._retriever.embedder, self._settings.duplicates)
        if base is not self._retriever.base:
            log.info(
                "Knowledge base: %d facts, after merging %d near-duplicates",
                len(base.facts),
                len(base.merged),
            )
            self._retriever = replace(self._retriever, base=base)
            self._retrieved.clear()

    def _retrieve(self, question: Question) -> Retrieved:
        assert self._retriever is not None
        if (key := (question.text, sorted_choices(question))) not in self._retrieved:
            self._retrieved[key] = self._retriever.retrieve(*key)
        return self._retrieved[key]

    def _page(self, question: Question) -> Page:
        facts = self.knowledge(question)
        passages = (*self._context(question), *facts, *[""] * (self._settings.top - len(facts)))
        return Page(question.text, sorted_choices(question), passages)

    def _read(self, page: Page) -> Tensor:
        if page not in self._readings:
            self._readings[page] = self.reader.read_frozen(page)
            if len(self._readings) % READINGS_PER_LOG == 0:
                log.info("BERT has read %d questions", len(self._readings))
        return torch.from_numpy(self._readings[page])

    def _context(self, question: Question) -> tuple[str, str]:
        subtitles = question.columns.get("subtitle") or question.columns.get("subtitles", "")
        return question.caption if self._settings.vision else "", subtitles

    def _faces(self, question: Question) -> Counter[str]:
        return Counter(sorted(faces_of(question)) if self._settings.vision else ())


def _reason(question: Question) -> str:
    return question.columns.get("reason", "")
