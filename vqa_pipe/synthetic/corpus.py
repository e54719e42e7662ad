"""Write a corpus: its videos, Env-QA's three question files, the true events, and knowledge questions."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.synthetic.balance import Examiner
from vqa_pipe.synthetic.camera import film, write_video
from vqa_pipe.synthetic.knowledge import write_knowledge
from vqa_pipe.synthetic.rooms import build_room
from vqa_pipe.synthetic.story import FPS, Event, Story, invent_story

SPLITS = ("train", "val", "test")
KNOWLEDGE = "knowledge"  # the folder of the multiple-choice questions
HELD_OUT_SHARE = 0.15  # of the videos, for validation and again for the test
UNSEEN_SHARE = 0.6  # of those, filmed in rooms that training never shows
ROOMS = {"train": range(1, 41), "val": range(41, 51), "test": range(51, 61)}


@dataclass(frozen=True)
class Corpus:
    folder: Path
    video_ids: dict[str, list[str]]  # by split
    question_counts: dict[str, int]  # by split
    seconds: float
    knowledge_questions: int

    @property
    def videos(self) -> Path:
        return self.folder / "videos"

    @property
    def events_file(self) -> Path:
        return self.folder / "events.json"

    @property
    def knowledge(self) -> Path:
        return self.folder / KNOWLEDGE

    def question_file(self, split: str) -> Path:
        return self.folder / f"{split}_full_question.json"


def generate(
    folder: str | os.PathLike[str],
    *,
    videos: int,
    seed: int = 0,
    max_events: int = 10,
    on_video: Callable[[], object] | None = None,
) -> Corpus:
    """Fill a new or empty folder. The same arguments give the same corpus."""
    if max_events < 1:
        raise UsageError(f"--max-events must be at least 1, not {max_events}")
    with new_corpus(Path(folder), videos):
        return _write(Path(folder), videos, seed, max_events, on_video)


@contextmanager
def new_corpus(folder: Path, videos: int) -> Iterator[None]:
    """Make `folder/videos`, and report a failure to write as an error that names the folder."""
    if videos < len(SPLITS):
        raise UsageError(f"--videos must be at least {len(SPLITS)}, one for each split, not {videos}")
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"{folder} exists and is not an empty folder; name a new one")
        (folder / "videos").mkdir(parents=True)
        yield
    except OSError as error:
        raise VqaPipeError(f"cannot write a corpus into {folder}: {error.strerror or error}") from error


def _write(
    folder: Path, videos: int, seed: int, max_events: int, on_video: Callable[[], object] | None
) -> Corpus:
    examiners = {split: Examiner() for split in SPLITS}
    questions: dict[str, list[dict[str, str]]] = {split: [] for split in SPLITS}
    truth: dict[str, dict[str, Any]] = {}
    for number, (split, room_number) in enumerate(shooting_plan(videos, seed)):
        video_id = f"FloorPlan{room_number}_physics_{number}"
        rng, room = Random(f"{seed}/video/{number}"), build_room(room_number, seed)
        story = invent_story(room.places, rng.randint(1, max_events), rng)
        write_video(folder / "videos" / f"{video_id}.mp4", film(story, room, rng))
        questions[split] += [
            {"question_id": f"{video_id}_{position:02}", "video_id": video_id, **question}
            for position, question in enumerate(examiners[split].ask(story, rng))
        ]
        truth[video_id] = {
            "split": split,
            "room": f"FloorPlan{room_number}",
            "seen": room_number in ROOMS["train"],
            "events": [_described(event, story) for event in story.events],
        }
        if on_video:
            on_video()

    corpus = Corpus(
        folder,
        {split: [name for name, video in truth.items() if video["split"] == split] for split in SPLITS},
        {split: len(questions[split]) for split in SPLITS},
        sum(video["events"][-1]["end"] for video in truth.values()),
        write_knowledge(folder / KNOWLEDGE, truth, seed),
    )
    for split in SPLITS:
        corpus.question_file(split).write_text(json.dumps(questions[split], indent=1))
    corpus.events_file.write_text(json.dumps(truth, indent=1))
    return corpus


def shooting_plan(videos: int, seed: int) -> Iterator[tuple[str, int]]:
    """Each video's split and room."""
    rng = Random(f"{seed}/plan")
    held_out = max(1, round(HELD_OUT_SHARE * videos))
    unseen = round(UNSEEN_SHARE * held_out)
    training_rooms = rng.choices(ROOMS["train"], k=videos - 2 * held_out)
    yield from (("train", room) for room in training_rooms)
    for split in SPLITS[1:]:
        rooms = rng.choices(ROOMS[split], k=unseen) + rng.choices(training_rooms, k=held_out - unseen)
        yield from ((split, room) for room in rooms)


def _described(event: Event, story: Story) -> dict[str, Any]:
    return {
        "start": event.frames.start / FPS,
        "end": event.frames.stop / FPS,
        "action": event.action.gerund,
        "object": event.kind,
        "color": event.after.colour,
        "place": story.place_of(event.after),
    }
