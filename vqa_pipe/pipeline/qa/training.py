"""`train`: fit a head on a store, and pin the recipes that it saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.run import Epoch, RunRecord
from vqa_pipe.heads.settings import STREAM_KINDS, TUBER, TrainSettings
from vqa_pipe.manifests.actions.reading import tubes_in
from vqa_pipe.manifests.locations import expanded
from vqa_pipe.manifests.matching import find_videos
from vqa_pipe.manifests.questions import Question, read_questions
from vqa_pipe.pipeline.actions.training import train_on_tubes
from vqa_pipe.pipeline.qa.options import TrainOptions, train_settings
from vqa_pipe.pipeline.qa.pinning import blank_videos, pin_features
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location
from vqa_pipe.pipeline.store.reader import Store, open_store


def train(
    qa: Location,
    out: Location,
    store: Location = DEFAULT_STORE,
    *,
    format: str | None = None,
    read: Mapping[str, str] | None = None,
    label_map: Location | None = None,
    exclude: Location | None = None,
    fold: int | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
    **options: Unpack[TrainOptions],
) -> RunRecord:
    """Fit a head on the questions in `qa`, and write its run to the folder `out`.

    `options` are those of `vqa-pipe train`: `head`, `epochs`, `patience`, `batch_size`, `learning_rate`,
    `seed`, `device`, `streams`, `skip_missing`, `word_vectors`, `sentence_encoder` and, for `--set`,
    `head_settings`. `read` names the stream to use for a kind.

    If `qa` holds action tubes, the head is TubeR; see `read_tubes` for the options that go with them.
    """
    settings, qa, out = train_settings("train", options), expanded(qa), Path(expanded(out))
    if tubes := tubes_in(qa, format, settings.head == TUBER, label_map=label_map, exclude=exclude, fold=fold):
        settings = replace(settings, head=options.get("head", TUBER))
        return train_on_tubes(tubes, out, store, read or {}, settings, on_epoch)
    return train_on(
        read_questions(qa, format), open_streams(store, read, [settings]), out, settings, on_epoch
    )


def open_streams(
    store: Location, read: Mapping[str, str] | None, trainings: Sequence[TrainSettings]
) -> Store | None:
    """None if there is no store, and none of the heads would look at one."""
    kinds = (*STREAM_KINDS, "events")
    if unknown := set(read or ()).difference(kinds):
        raise UsageError(f"--read takes one of {', '.join(kinds)} before the =, not {min(unknown)!r}")
    if store == DEFAULT_STORE and not Path(store).exists() and all(map(_is_blind, trainings)):
        return None
    return open_store(store, **read or {})


def train_on(
    questions: Sequence[Question],
    store: Store | None,
    out: Path,
    settings: TrainSettings,
    on_epoch: Callable[[Epoch], None] | None,
) -> RunRecord:
    from vqa_pipe.heads.training import trainer
    from vqa_pipe.pipeline.qa.scenes import for_training

    videos = blank_videos(questions) if store is None else store
    features = {} if store is None else pin_features(store)
    questions, settings, context = for_training(find_videos(questions, videos), videos, settings)
    return trainer.train(
        questions, videos, out, settings, features=features, context=context, on_epoch=on_epoch
    )


def _is_blind(settings: TrainSettings) -> bool:
    from vqa_pipe.heads.contract import head_class

    return not head_class(settings.head).Settings.parse(settings.head_settings).view.features
