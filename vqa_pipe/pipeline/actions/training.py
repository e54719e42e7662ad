"""`train`, where the annotations are tubes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from vqa_pipe.errors import MissingStreamError, UsageError
from vqa_pipe.heads.run import RunRecord
from vqa_pipe.heads.settings import TUBER, TrainSettings
from vqa_pipe.heads.tuber.settings import TubeSettings
from vqa_pipe.manifests.actions.annotations import Annotations
from vqa_pipe.manifests.video import how_to_add_grid
from vqa_pipe.pipeline.qa.pinning import pin_features
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import Location, find_store
from vqa_pipe.pipeline.store.reader import Store

if TYPE_CHECKING:
    from vqa_pipe.heads.training.epochs import Epoch


def train_on_tubes(
    truth: Annotations,
    out: Path,
    store: Location,
    read: Mapping[str, str],
    settings: TrainSettings,
    on_epoch: Callable[["Epoch"], None] | None,
) -> RunRecord:
    if settings.head != TUBER:
        raise UsageError(f"{truth.location} holds action tubes, which only --head {TUBER} learns")
    if settings.word_vectors or settings.sentence_encoder or {*read, *(settings.streams or ())} - {"motion"}:
        raise UsageError(f"{TUBER} reads the motion stream alone: no other stream, and no words")
    TubeSettings.parse(settings.head_settings)  # before the wait for torch
    videos = _open_grids(store, read.get("motion"))

    from vqa_pipe.heads.tuber.lessons import choose_lessons
    from vqa_pipe.heads.tuber.training import train_tuber

    lessons = choose_lessons(truth, videos, settings)
    return train_tuber(lessons, videos, out, settings, pin_features(videos), on_epoch)


def _open_grids(location: Location, name: str | None) -> Store:
    """The named motion stream or, by default, the first that has a grid."""
    index = Index(find_store(location))
    with_grid = [stream for stream, part in index.streams.items() if part.recipe.get("grid")]
    store = Store(index, {"motion": name or next(iter(with_grid), None)})
    if (stream := store.streams.get("motion")) not in with_grid:
        model = index.streams[stream].options.get("model", "MODEL") if stream else "MODEL"
        where = f"{index.folder} has no grid" + (f" in {name!r}" if name else "")
        raise MissingStreamError(f"{where}, which {TUBER} needs; {how_to_add_grid(model)}")
    return store
