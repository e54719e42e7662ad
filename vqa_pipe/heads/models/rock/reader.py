"""The BERT that reads each of C choices with its question and P passages. W is its width.

A passage is the captions, the subtitles or one fact. The input is
`[CLS] question choice [SEP] passages [SEP]`, and a choice's reading joins

- the state of `[CLS]`, and the mean state of the choice's tokens: (2 W,)
- for each passage, at each of DEPTHS, how well it matches the choice's tokens: (P, DEPTHS)
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from vqa_pipe import pretrained
from vqa_pipe.errors import UsageError
from vqa_pipe.heads.models.rock.memory import MEMORY
from vqa_pipe.heads.models.rock.onednn import freeze_on

DEPTHS = 7
CAPTIONS, SUBTITLES, FIRST_FACT = range(3)  # places among the passages
_QUESTION, _CHOICE, _OTHER = -1, -2, -3  # what a token is part of, if not a passage
_SPECIAL_TOKENS = 3


class Page(NamedTuple):
    question: str
    choices: tuple[str, ...]
    passages: tuple[str, ...]  # "" where there is none


class Reader:
    """`digest` identifies its pretrained weights."""

    def __init__(self, name: str, max_tokens: int, device: torch.device) -> None:
        with pretrained.loading("reader", name, "a BERT-like text encoder"):
            self._model, self._tokenizer = pretrained.load(name)
            if None in (self._tokenizer.cls_token_id, self._tokenizer.sep_token_id):
                raise ValueError("it has no [CLS] and [SEP] tokens")
            self.digest = pretrained.weights_digest(self._model)
            freeze_on(device, self._model)
            config = self._model.config
            self.width: int = config.hidden_size
            self._max_tokens = min(
                max_tokens, self._tokenizer.model_max_length, config.max_position_embeddings
            )
            self._has_segments = getattr(config, "type_vocab_size", 0) > 1

    def read_frozen(self, page: Page) -> np.ndarray:
        """As `read`, in float16. A page is read alone, so its reading never depends on its batch."""
        return MEMORY.recall(
            ["reading", self.digest, self._max_tokens, page], lambda: self.read(page, {}).half().cpu().numpy()
        )

    def read(self, page: Page, changes: Mapping[str, Tensor]) -> Tensor:
        """(C, 2 W + P DEPTHS), with `changes` added to the pretrained weights that they name."""
        ids, parts, segments = (each.to(self._model.device) for each in self._tokens(page))
        inputs = {"input_ids": ids, "attention_mask": segments >= 0, "output_hidden_states": True}
        if self._has_segments:
            inputs["token_type_ids"] = segments.clamp(min=0)
        weights = {name: self._model.get_parameter(name) + change for name, change in changes.items()}
        layers = torch.func.functional_call(self._model, weights, kwargs=inputs).hidden_states

        in_choice = parts == _CHOICE
        shares = in_choice / in_choice.sum(dim=1, keepdim=True).clamp(min=1)  # (C, L)
        depths = np.linspace(0, len(layers) - 1, DEPTHS).round().astype(int)
        matches = [_matches(layers[depth], shares, parts, len(page.passages)) for depth in depths]
        choice = (shares.unsqueeze(2) * layers[-1]).sum(dim=1)
        return torch.cat([layers[-1][:, 0], choice, torch.stack(matches, dim=2).flatten(1)], dim=1)

    def top_weights(self, count: int) -> dict[str, Tensor]:
        """The weights of the last `count` layers, by name."""
        name, layers = next(
            each for each in self._model.named_modules() if isinstance(each[1], nn.ModuleList)
        )
        if count > len(layers):
            raise UsageError(f"--set tuned_layers={count}: the reader has {len(layers)} layers")
        return {
            full_name: weights
            for at in range(len(layers) - count, len(layers))
            for full_name, weights in layers[at].named_parameters(f"{name}.{at}")
        }

    def _tokens(self, page: Page) -> tuple[Tensor, ...]:
        """Three of (C, L): each token's id, its part, and its segment, which is -1 for padding."""
        texts = [page.question, *page.choices, *page.passages]
        question, *rest = self._tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        question = question[-(self._max_tokens // 4) :]
        choices = [each[: self._max_tokens // 4] for each in rest[: len(page.choices)]]
        room = self._max_tokens - _SPECIAL_TOKENS - len(question) - max(map(len, choices))
        passages = _fitted(rest[len(choices) :], room)

        start, end = (self._tokenizer.cls_token_id, _OTHER), (self._tokenizer.sep_token_id, _OTHER)
        second = [*((id_, at) for at, passage in enumerate(passages) for id_ in passage), end]
        rows = []
        for choice in choices:
            first = [start, *((id_, _QUESTION) for id_ in question), *((id_, _CHOICE) for id_ in choice), end]
            rows.append(torch.tensor([(*each, 0) for each in first] + [(*each, 1) for each in second]))
        paddings = (self._tokenizer.pad_token_id or 0, _OTHER, -1)
        return tuple(
            pad_sequence([row[:, column] for row in rows], batch_first=True, padding_value=padding)
            for column, padding in enumerate(paddings)
        )


def _fitted(passages: Sequence[list[int]], room: int) -> list[list[int]]:
    """Cut the longest until all fit. As in the paper, subtitles lose their start and facts their end."""
    most = room
    for done, length in enumerate(sorted(map(len, passages))):
        if length > room // (len(passages) - done):
            most = room // (len(passages) - done)
            break
        room -= length
    return [
        each[max(len(each) - most, 0) :] if at == SUBTITLES else each[:most]
        for at, each in enumerate(passages)
    ]


def _matches(states: Tensor, shares: Tensor, parts: Tensor, passages: int) -> Tensor:
    """(C, P): the mean, over a choice's tokens, of each one's best cosine with a token of the passage."""
    states = F.normalize(states.float(), dim=2)
    shares, places = shares.topk(max(int(shares.count_nonzero(dim=1).max()), 1), dim=1)  # (C, T)
    cosines = states.take_along_dim(places.unsqueeze(2), dim=1) @ states.mT  # (C, T, L)
    inside = parts.unsqueeze(1) == torch.arange(passages, device=parts.device).view(1, -1, 1)  # (C, P, L)
    best = (cosines.unsqueeze(1) * inside.unsqueeze(2)).amax(dim=3)  # (C, P, T)
    return (best * shares.unsqueeze(1)).sum(dim=2)
