"""What the report says of the whole corpus, and of every video in its list."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vqa_pipe.pipeline.segmentation.settings import SegmentSettings
from vqa_pipe.pipeline.store.reader import PartReader, Store

VIDEOS_FOR_LABELS = 2000  # a large corpus has gigabytes of detections
LABELS_LISTED = 12
TIMELINE_STEPS = 200  # a listed video's cuts are rounded to these, which bounds the size of its row


@dataclass(slots=True)
class Row:
    """One video of the list."""

    seconds: float
    events: int | None = None
    cuts: Sequence[int] = ()  # from 0 to TIMELINE_STEPS
    labels: list[str] = field(default_factory=list)  # actions, then objects


@dataclass
class Corpus:
    rows: dict[str, Row]
    min_score: float  # of a detection that counts
    event_seconds: list[float] = field(default_factory=list)
    detections: Counter[str] = field(default_factory=Counter)
    videos_counted: int = 0  # for `detections`
    lists_detections: bool = True  # in the rows' labels
    actions: Counter[str] = field(default_factory=Counter)  # tubes, by label


def survey(store: Store) -> Corpus:
    recipes = {kind: store.index.streams[name].recipe for kind, name in store.streams.items()}
    rows = {video_id: Row(source.duration) for video_id in store if (source := store.index.source(video_id))}
    corpus = Corpus(rows, recipes.get("events", {}).get("min_score", SegmentSettings.min_score))
    if "tubes" in recipes:
        _add_tubes(corpus, store, recipes["tubes"]["labels"])
    if "events" in recipes:
        _add_events(corpus, store, recipes.get("regions", {}).get("labels", ()))
    if "regions" in recipes:
        _add_detections(corpus, store, recipes["regions"]["labels"])
    return corpus


def sample(ids: Sequence[str], count: int) -> list[str]:
    """The same each time. Even steps would fall in with a corpus that repeats a pattern."""
    return sorted(random.Random(0).sample(ids, min(count, len(ids))))


def _add_tubes(corpus: Corpus, store: Store, names: Sequence[str]) -> None:
    for video_id, arrays in _in_bulk(store, "tubes", ("tubes", "labels")):
        firsts = np.unique(arrays["tubes"], return_index=True)[1]
        actions = Counter(names[label] for label in arrays["labels"][firsts])
        corpus.actions += actions
        corpus.rows[video_id].labels += _commonest(actions)


def _add_events(corpus: Corpus, store: Store, names: Sequence[str]) -> None:
    for video_id, arrays in _in_bulk(store, "events", ("spans", "objects")):
        row, spans = corpus.rows[video_id], arrays["spans"].tolist()
        row.seconds, row.events = spans[-1][1], len(spans)
        row.cuts = sorted({round(TIMELINE_STEPS * start / row.seconds) for start, _ in spans[1:]})
        corpus.event_seconds += (end - start for start, end in spans)
        if "objects" in arrays:
            central = arrays["objects"].ravel().tolist()
            row.labels += _commonest(Counter(names[label] for label in central if label >= 0))


def _add_detections(corpus: Corpus, store: Store, names: Sequence[str]) -> None:
    ids = [video_id for video_id in store if store.index.current(store.streams["regions"], video_id)]
    corpus.lists_detections = len(ids) <= VIDEOS_FOR_LABELS  # else a search would find only the sample
    for video_id in sample(ids, VIDEOS_FOR_LABELS):
        regions, row = store[video_id].stream("regions"), corpus.rows[video_id]
        confident = regions.read("labels")[regions.read("scores") >= corpus.min_score]
        found = Counter(names[label] for label in confident.tolist())
        corpus.detections.update(found)
        corpus.videos_counted += 1
        if corpus.lists_detections:
            row.labels += [label for label in _commonest(found) if label not in row.labels]


def _commonest(counts: Counter[str]) -> list[str]:
    return [label for label, _ in counts.most_common(LABELS_LISTED)]


def _in_bulk(store: Store, kind: str, names: Sequence[str]) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """Each video's rows of some small arrays, at one read for a part instead of one for a video."""
    index = store.index
    for part in (part for part in index.parts if part.stream == store.streams[kind]):
        if not (positions := [entry.position for entry in index.live_entries(part)]):
            continue
        arrays = PartReader(index.folder).arrays(part.key, positions[0])
        ranges = {name: arrays[name].layout.ranges for name in names if name in arrays}
        whole = {
            name: replace(arrays[name], start=0, stop=max(stop for _, stop in ranges[name]))[:]
            for name in ranges
        }
        for at in positions:
            yield part.ids[at], {name: rows[slice(*ranges[name][at])] for name, rows in whole.items()}
