"""Write a corpus for action detection: videos of plays, and a table of their tubes."""

import csv
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from vqa_pipe.synthetic.camera import write_video
from vqa_pipe.synthetic.corpus import new_corpus, shooting_plan
from vqa_pipe.synthetic.play import FPS, FRAMES, film, invent_play
from vqa_pipe.synthetic.rooms import build_room


@dataclass(frozen=True)
class ActionCorpus:
    videos: Path
    table: Path
    tube_counts: dict[str, int]  # by split
    seconds: float


def generate_actions(
    folder: str | os.PathLike[str],
    *,
    videos: int,
    seed: int = 0,
    on_video: Callable[[], object] | None = None,
) -> ActionCorpus:
    """Fill a new or empty folder. The same arguments give the same corpus."""
    made = ActionCorpus(Path(folder, "videos"), Path(folder, "tubes.csv"), Counter(), videos * FRAMES / FPS)
    rows: list[tuple[object, ...]] = [("video_id", "split", "tube", "label", "time", "x1", "y1", "x2", "y2")]
    with new_corpus(Path(folder), videos):
        for number, (split, room) in enumerate(shooting_plan(videos, seed)):
            video_id, rng = f"play_{number:04}", Random(f"{seed}/play/{number}")
            play = invent_play(rng)
            write_video(made.videos / f"{video_id}.mp4", film(play, build_room(room, seed), rng), FPS)
            deeds = [(person, deed) for person in play.people for deed in person.deeds]
            for tube, (person, deed) in enumerate(deeds):
                for frame in deed.frames:
                    box = (round(side, 4) for side in person.box_at(frame))
                    rows.append((video_id, split, tube, play.action(deed), frame / FPS, *box))
            made.tube_counts[split] += len(deeds)
            if on_video:
                on_video()
        with made.table.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    return made
