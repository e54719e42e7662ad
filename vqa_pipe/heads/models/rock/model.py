"""ROCK's reasoning: BERT's readings and what is seen, to a score for each choice.

B questions have C choices and P passages, and H is the hidden width.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from vqa_pipe.heads.aide import Aide
from vqa_pipe.heads.contract import Head, Reading
from vqa_pipe.heads.data.batches import Batch
from vqa_pipe.heads.data.vocabulary import NO_ANSWER, Vocabulary
from vqa_pipe.heads.layers.blocks import Product, likeness, masked_mean, masked_softmax, mlp
from vqa_pipe.heads.layers.language import QuestionEncoder
from vqa_pipe.heads.models.rock.choosing import by_candidate
from vqa_pipe.heads.models.rock.librarian import Librarian, Notes
from vqa_pipe.heads.models.rock.reader import DEPTHS, FIRST_FACT
from vqa_pipe.heads.models.rock.settings import RockSettings
from vqa_pipe.heads.models.rock.sight import Sight

MATCH_SCALE = 30.0  # the cosines of a question's choices differ by about a tenth


class Rock(Head):
    """The paper adds one visual term to every choice's score, where the softmax cancels it. Here what is
    seen is multiplied with each choice, both as BERT read it and as its words spell it."""

    Settings = RockSettings
    Consults = Librarian

    def __init__(self, settings: RockSettings, widths: Mapping[str, int], vocabulary: Vocabulary) -> None:
        super().__init__(settings, widths, vocabulary)
        self._settings, hidden = settings, settings.hidden
        self.question = QuestionEncoder(settings)
        self.sight = Sight(widths, settings)
        self.product = Product(hidden, settings.dropout)
        self.evidence = Evidence(FIRST_FACT + settings.top, hidden)
        self.dropout = nn.Dropout(settings.feature_dropout)
        self.text = mlp(hidden, hidden, 1)

    def equip(self, aide: Aide) -> None:
        assert isinstance(aide, Librarian)
        width, hidden = 2 * aide.reader.width, self._settings.hidden
        self.common, self.particular = nn.Linear(width, hidden), nn.Linear(width, hidden, bias=False)
        # Only the changes to the reader are learnt and saved, so weight decay leads back to the pretrained.
        self._tuned = list(aide.tuned)
        self.changes = nn.ParameterList(torch.zeros(each.shape) for each in aide.tuned.values())

    def read(self, batch: Batch) -> Reading:
        notes: Notes = batch.notes
        readings = self._readings(notes)
        common = masked_mean(readings, batch.answers.options[:, 0] != NO_ANSWER)
        width = self.common.in_features
        states, matches = (readings - common.unsqueeze(1)).tensor_split([width], dim=2)
        asked = self.common(self.dropout(common[:, :width]))
        choices = self.particular(self.dropout(states))  # (B, C, H)

        question = self.question(*self.words.of_questions(batch)).whole
        seen = self.product(self.sight(batch, question, self.words), question)
        logits = self.text(choices + asked.unsqueeze(1)).squeeze(2) + likeness(seen, choices)
        logits = logits + self.evidence(matches.unflatten(2, (-1, DEPTHS)), asked, notes)
        return Reading(seen, logits=by_candidate(logits, batch.answers))

    def _readings(self, notes: Notes) -> Tensor:
        if notes.readings is not None:
            return notes.readings.float()
        # Adam's steps do not depend on a gradient's size, so this factor scales the learning rate.
        scaled = (self._settings.tuning_rate * each for each in self.changes)
        changes = dict(zip(self._tuned, scaled, strict=True))
        return pad_sequence([notes.reader.read(page, changes) for page in notes.pages], batch_first=True)


class Evidence(nn.Module):
    """How well each choice (B, C) matches the passages that the question trusts."""

    def __init__(self, passages: int, hidden: int) -> None:
        super().__init__()
        self.trust = nn.Linear(hidden, passages + 1)  # the last trusts none of them
        self.relevance = nn.Parameter(torch.tensor(1.0))
        self.depths = nn.Parameter(torch.full((DEPTHS,), 1 / DEPTHS))

    def forward(self, matches: Tensor, asked: Tensor, notes: Notes) -> Tensor:
        trust = self.trust(asked) + F.pad(self.relevance * notes.relevance, (0, 1))
        weights = masked_softmax(trust, F.pad(notes.present, (0, 1), value=True))[:, :-1]
        return MATCH_SCALE * (matches @ self.depths * weights.unsqueeze(1)).sum(dim=2)
