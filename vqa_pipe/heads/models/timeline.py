"""Timeline: find each of the question's phrases among the events, then compare, step or count from there.

Attention takes a mean, and a mean forgets both how many events matched and which came first. So this head
keeps, for every phrase, a distribution over the events, and computes order and number from those.

B questions have L words and M events, and H is the hidden width.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.layers.blocks import Product, likeness, masked_softmax, mlp, weighted_sum
from vqa_pipe.heads.layers.language import EncodedQuestion, QuestionEncoder
from vqa_pipe.heads.layers.vision import EventTimes, VideoEncoder
from vqa_pipe.heads.settings import HeadSettings, View, bounded

PHRASE_WORDS = 3
RELATIONS = NEXT, PREVIOUS, LATER, EARLIER = range(4)
ONE_STEP = 0.54  # its softplus is 1


@dataclass(frozen=True)
class TimelineSettings(HeadSettings):
    hidden: int = bounded(128, 2)
    dropout: float = bounded(0.4, 0, 1)
    question_dropout: float = bounded(0.25, 0, 1)
    feature_dropout: float = bounded(0.8, 0, 1)
    averaging: float = bounded(0.998, 0, 1)
    events: bool = True

    @property
    def view(self) -> View:
        return View(events=self.events)


class Timeline(Head):
    Settings = TimelineSettings

    def __init__(self, settings: HeadSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        hidden = settings.hidden
        self.question = QuestionEncoder(settings)
        self.video = VideoEncoder(widths, settings)
        self.times = EventTimes(hidden)
        self.clock = Clock()
        self.from_state = nn.Linear(hidden, hidden)
        self.from_whole = nn.Linear(hidden, hidden)
        self.gates = nn.Linear(hidden, PHRASE_WORDS + len(RELATIONS) + 3)
        self.queries = nn.Linear(hidden, 3 * hidden)
        self.compare = mlp(2 * hidden, hidden, hidden)
        self.count = Counter(hidden)
        self.join = Product(hidden, settings.dropout)

    def read(self, batch: Batch) -> Reading:
        events = self.video(batch, self.words)
        steps = self.clock(events, batch)
        firsts = self.count.firsts(events)
        relations, times = _relations(steps), self.times(batch)
        events, times, steps, firsts, relations, mask = (
            each.index_select(0, batch.videos)
            for each in (events, times, steps, firsts, relations, batch.event_mask)
        )

        # Find: where in the video is the phrase that ends at each word?
        question = self.question(*self.words.of_questions(batch))
        context = self._context(question)
        gates = self.gates(context)
        phrasing, moves, anchor, naming = gates.split([PHRASE_WORDS, len(RELATIONS), 1, 2], dim=2)
        matches = question.words @ events.mT * events.shape[2] ** -0.5  # (B, L, M)
        phrases = _phrases(matches, phrasing.sigmoid())
        places = masked_softmax(phrases, mask.unsqueeze(1)) * question.mask.unsqueeze(2)
        named, counted = ((naming.sigmoid() * question.mask.unsqueeze(2)).mT @ matches).unbind(dim=1)
        what, when, countable = self.queries(question.whole).chunk(3, dim=1)

        # Step: attend to the event that is named, or that lies before or after a phrase.
        moved = ((moves.mT @ places).unsqueeze(3) * relations).sum(dim=(1, 2))
        attention = masked_softmax(named + moved + likeness(what, events) + likeness(when, times), mask)
        vectors = self.join(weighted_sum(attention, events), question.whole)

        # Compare: is each phrase there at all, and does it come later than the anchor phrase?
        reference = weighted_sum(masked_softmax(anchor.squeeze(2), question.mask), places)
        lateness = weighted_sum(reference, relations[:, LATER] - relations[:, EARLIER])
        presence = phrases.masked_fill(~mask.unsqueeze(1), -torch.inf).amax(dim=2).mul(0.5).tanh()
        findings = torch.stack([(places * lateness.unsqueeze(1)).sum(dim=2), presence], dim=1)
        vectors = vectors + self.compare((findings @ context).flatten(1))

        evidence = counted + likeness(countable, events)
        logits = self.count(evidence, steps, firsts * mask, question.whole, batch.answers.numbers)
        return Reading(vectors, attention, logits)

    def _context(self, question: EncodedQuestion) -> Tensor:
        """(B, L, H) each word's part in its question; zeros for padding."""
        context = F.silu(self.from_state(question.states) + self.from_whole(question.whole).unsqueeze(1))
        return context * question.mask.unsqueeze(2)


def _phrases(matches: Tensor, weights: Tensor) -> Tensor:
    """(B, L, M): each word's match with the events, mixed with those of the words just before it."""
    windows = F.pad(matches, (0, 0, PHRASE_WORDS - 1, 0)).unfold(1, PHRASE_WORDS, 1)
    return (windows * weights.unsqueeze(2)).sum(dim=3)


def _relations(steps: Tensor) -> Tensor:
    """Steps (V, M) -> (V, RELATIONS, M, M): how far, from 0 to 1, event j stands so to event i."""
    clock = steps.cumsum(dim=1)
    ahead = clock.unsqueeze(1) - clock.unsqueeze(2)
    following, later = (-3 * (ahead - 1).square()).exp(), (6 * ahead - 3).sigmoid()
    return torch.stack([following, following.mT, later, later.mT], dim=1)


class Clock(nn.Module):
    """How many steps (V, M) each event moves the story on: about 1, or 0 if a wrong cut split it off."""

    def __init__(self) -> None:
        super().__init__()
        self.judge = mlp(3, 16, 1)

    def forward(self, events: Tensor, batch: Batch) -> Tensor:
        lengths = (batch.events[..., 1] - batch.events[..., 0]).float().log1p()
        same = F.cosine_similarity(events, F.pad(events, (0, 0, 1, -1)), dim=2)
        clues = torch.stack([3 * same, lengths, F.pad(lengths, (1, -1))], dim=2)
        return F.softplus(self.judge(clues).squeeze(2).float() + ONE_STEP) * batch.event_mask


class Counter(nn.Module):
    """Adds up the events that match, and favours the answers that name a number near the sum."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.identity = nn.Linear(hidden, hidden // 2, bias=False)
        self.controls = nn.Linear(hidden, 3)

    def firsts(self, events: Tensor) -> Tensor:
        """(V, M) how surely each event shows something that no earlier one does."""
        identities = F.normalize(self.identity(events).float(), dim=2)
        differs = F.logsigmoid(10 * (0.6 - identities @ identities.mT))
        return differs.tril(-1).sum(dim=2).exp()

    def forward(
        self, evidence: Tensor, steps: Tensor, firsts: Tensor, question: Tensor, numbers: Tensor
    ) -> Tensor:
        """Logits (B, K) of the candidates. The question decides whether repeats count."""
        threshold, distinct, trust = self.controls(question).float().split(1, dim=1)
        worth = steps + (distinct - 1).sigmoid() * (firsts - steps)
        count = ((evidence + 2 * threshold).sigmoid() * worth).sum(dim=1, keepdim=True)
        closeness = 1 - (count - numbers.nan_to_num()).square().log1p()
        return 2 * F.softplus(trust) * closeness * numbers.isfinite()
