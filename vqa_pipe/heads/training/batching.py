"""Which questions are learnt from together."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from vqa_pipe.heads.data.rows import Excerpt
from vqa_pipe.manifests.question import Question

BATCHES_PER_POOL = 3  # sorted by length; more would save padding, but make a batch less varied
BATCH_SIZES = (32, 128)
EXCERPTS_PER_BATCH = 16
STEPS_PER_PASS = 40

T = TypeVar("T")


def suitable_batch_size(questions: Sequence[Question]) -> int:
    """Larger where questions share their videos, unless that leaves a pass with few steps."""
    per_excerpt = len(questions) // len(set(map(Excerpt.of, questions)))
    least, most = BATCH_SIZES
    return max(least, min(most, EXCERPTS_PER_BATCH * per_excerpt, len(questions) // STEPS_PER_PASS))


def shuffled(
    questions: Sequence[Question],
    durations: Mapping[str, float],
    size: int,
    together: int,
    rng: random.Random,
) -> Iterator[list[Question]]:
    """Endless passes, in batches of videos of like length, each with up to `together` of its questions."""
    by_excerpt = defaultdict(list)
    for question in questions:
        by_excerpt[Excerpt.of(question)].append(question)
    while True:
        visits = []
        for excerpt, group in by_excerpt.items():
            rng.shuffle(group)
            seconds = min(excerpt.end, durations[excerpt.video_id]) - excerpt.start
            visits += [(seconds, visit) for visit in chunks(group, together)]
        rng.shuffle(visits)
        pools = chunks(visits, -(-BATCHES_PER_POOL * size * len(visits) // len(questions)))
        in_order = [visit for pool in pools for _, visit in sorted(pool, key=lambda each: each[0])]
        batches = chunks([question for visit in in_order for question in visit], size)
        rng.shuffle(batches)
        yield from batches


def chunks(items: list[T], size: int) -> list[list[T]]:
    """The fewest runs of at most `size`, of even length so that no last one is a noisy remnant."""
    total = len(items)
    count = -(-total // size)
    return [items[total * each // count : total * (each + 1) // count] for each in range(count)]
