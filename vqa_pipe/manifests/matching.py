"""Which stored video a dataset's question is about."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.manifests.question import Question


def find_videos(questions: Sequence[Question], video_ids: Iterable[str]) -> list[Question]:
    """The questions in their order, each with the one of `video_ids` that its dataset means.

    A name matches an id that ends in it, so `ZJL963` is `train/ZJL963`. A question whose video is not
    there keeps its id, as do those of a plain table. A name that matches several ids is an error.
    """
    if not any(DATASETS[format].places for format in {question.format for question in questions}):
        return list(questions)
    by_stem = defaultdict(list)
    for video_id in video_ids:
        by_stem[_stem(video_id)].append(video_id)
    return [_placed(question, by_stem) for question in questions]


def _placed(question: Question, by_stem: Mapping[str, list[str]]) -> Question:
    places = DATASETS[question.format].places
    if not places or question.video_id in by_stem.get(_stem(question.video_id), ()):
        return question
    for name, span in places(question):
        found = [each for each in by_stem.get(_stem(name), ()) if f"/{each}".endswith(f"/{name}")]
        if len(found) > 1:
            raise VqaPipeError(
                f"the video {question.video_id!r} could be {' or '.join(map(repr, sorted(found)[:3]))}; "
                "use a store that holds only one of them"
            )
        if found:
            start, end = span or (question.start, question.end)
            return replace(question, video_id=found[0], start=start, end=end)
    return question


def _stem(video_id: str) -> str:
    return video_id.rpartition("/")[2]
