"""Give questions the subtitles, captions and faces that their head's settings name. This imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from vqa_pipe.heads.contract import head_class
from vqa_pipe.heads.models.rock.settings import RockSettings
from vqa_pipe.heads.run import RunRecord
from vqa_pipe.heads.settings import TrainSettings, Value
from vqa_pipe.manifests.locations import absolute, redact, suffix
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.tables import TABLE_SUFFIXES
from vqa_pipe.manifests.video import Video
from vqa_pipe.pretrained import lasting_name


class TrainingInput(NamedTuple):
    questions: Sequence[Question]
    settings: TrainSettings  # with paths that are good from any working folder
    context: Mapping[str, Any]  # for the run to keep


def for_training(
    questions: Sequence[Question], videos: Mapping[str, Video], settings: TrainSettings
) -> TrainingInput:
    own = head_class(settings.head).Settings.parse(settings.head_settings)
    if not isinstance(own, RockSettings):
        return TrainingInput(questions, settings, {})
    from vqa_pipe.pipeline.context.sources import Context  # late, as it loads the decoder

    context = Context(own, videos, settings.device, {})
    filled = iter(context.added_to([each for each in questions if each.split != "test"], strict=True))
    questions = [each if each.split == "test" else next(filled) for each in questions]
    paths = {
        key: redact(absolute(path))
        for key in ("subtitles", "captions", "faces")
        if (path := getattr(own, key))
    }
    if own.captions and suffix(own.captions) not in TABLE_SUFFIXES:
        paths["captions"] = lasting_name(own.captions)
    return TrainingInput(
        questions, replace(settings, head_settings={**settings.head_settings, **paths}), context.kept
    )


def for_answering(
    questions: Sequence[Question],
    videos: Mapping[str, Video],
    record: RunRecord,
    sources: Mapping[str, Value],
    device: str,
) -> Sequence[Question]:
    own = head_class(record.settings.head).Settings.parse(record.settings.head_settings).with_sources(sources)
    if not isinstance(own, RockSettings):
        return questions
    from vqa_pipe.pipeline.context.sources import Context

    kept = {key: value for key, value in record.context.items() if key not in sources}
    return Context(own, videos, device, kept).added_to(questions, strict=False)
