"""`ask`: answer one question about a stored video, or a new one."""

import difflib
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.answer import Answer
from vqa_pipe.heads.settings import Value
from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import absolute, as_id, expanded, is_url, suffix
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.video import Video
from vqa_pipe.pipeline.qa.options import HeadOptions, head_values
from vqa_pipe.pipeline.qa.pinning import blank_videos, extract_as_in_run, open_for, read_qa_run
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location
from vqa_pipe.pipeline.store.reader import Store

MOST_COMPARED = 20_000  # ids, in search of the one that was meant


def ask(
    run: Location,
    video: Location,
    question: str,
    store: Location = DEFAULT_STORE,
    *,
    choices: Sequence[str] = (),
    head_settings: HeadOptions | None = None,
    device: str = "auto",
    weights: Location | None = None,
) -> Answer:
    """Answer a question with a trained run, among `choices` if there are any.

    `video` is an id in the store, or a file, which is extracted as the run's own videos were.
    `head_settings` may replace the run's sources of knowledge, subtitles and the like.
    """
    run, video, sources = Path(expanded(run)), os.fspath(video), head_values(head_settings)
    record = read_qa_run(run)
    if not question.strip():
        raise UsageError("the question is empty")
    asked = Question(video, wording(question), choices=tuple(map(wording, choices)))
    if isinstance(choices, str) or len(choices) == 1 or not all(asked.choices):
        raise UsageError("give --choice two or more times, each with some text")
    if not record.features:
        return _answer(run, device, sources, asked, blank_videos([asked]))
    is_file = is_url(video) or Path(expanded(video)).is_file()
    video = video if is_file else as_id(video)
    with tempfile.TemporaryDirectory(prefix="vqa-pipe-ask-") as scratch:
        if is_file:
            extract_as_in_run(record, Clip(video, absolute(video)), scratch, device, weights)
        videos = open_for(record, scratch if is_file else store)
        if not is_file and video not in videos:
            raise absent_video(videos, video)
        return _answer(run, device, sources, replace(asked, video_id=video), videos)


def absent_video(store: Store, video: str) -> VqaPipeError:
    why = f"it failed ({store.failures[video]})" if video in store.failures else "no file has that name"
    if video not in store.failures and (ids := list(islice(store, MOST_COMPARED))):
        stem = video[: len(video) - len(suffix(video))]
        why += f"; the nearest id is {difflib.get_close_matches(stem, ids, n=1, cutoff=0)[0]!r}"
    return VqaPipeError(f"{store.index.folder} has no video {video!r}, and {why}")


def _answer(
    run: Path, device: str, sources: Mapping[str, Value], question: Question, videos: Mapping[str, Video]
) -> Answer:
    from vqa_pipe.heads.answering import Answerer
    from vqa_pipe.pipeline.qa.scenes import for_answering

    answerer = Answerer(run, device, sources)
    (answer,) = answerer.answer(for_answering([question], videos, answerer.record, sources, device), videos)
    assert answer is not None
    return answer
