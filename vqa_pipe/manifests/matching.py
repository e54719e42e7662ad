"""Which stored video a dataset's question is about."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.manifests.names import VideoNames, could_be
from vqa_pipe.manifests.question import Question


def find_videos(questions: Sequence[Question], video_ids: Iterable[str]) -> list[Question]:
    """The questions in their order, each with the one of `video_ids` that its dataset means.

    A name matches an id that ends in it, so `ZJL963` is `train/ZJL963`. A question whose video is not
    there keeps its id, as do those of a plain table. A name that matches several ids is an error.
    """
    if not any(DATASETS[format].places for format in {question.format for question in questions}):
        return list(questions)
    known = VideoNames(video_ids)
    return [_placed(question, known) for question in questions]


def _placed(question: Question, known: VideoNames) -> Question:
    places = DATASETS[question.format].places
    if not places or question.video_id in known:
        return question
    for name, span in places(question):
        if len(found := known.ending_in(name)) > 1:
            raise VqaPipeError(
                f"{could_be(question.video_id, found)}; use a store that holds only one of them"
            )
        if found:
            start, end = span or (question.start, question.end)
            return replace(question, video_id=found[0], start=start, end=end)
    return question
