"""Questions for videos that come without any. The answers are model-labelled: they are the detector's."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from vqa_pipe.manifests.video import Video

CONFIDENT = 0.5
HELD_OUT_EVERY = 5


def write_questions(videos: Mapping[str, Video], file: Path) -> None:
    """Every fifth video, counting back from the last, is for the test. A single video has to serve twice."""
    with file.open("w", encoding="utf-8") as lines:
        for from_end, video_id in enumerate(reversed(list(videos))):
            split = "test" if from_end % HELD_OUT_EVERY == 0 else "train"
            for question, answer in _ask(videos[video_id]):
                row = {"video_id": video_id, "question": question, "answer": answer}
                for each in [split] if len(videos) > 1 else ["train", "test"]:
                    print(json.dumps({**row, "split": each}), file=lines)


def _ask(video: Video) -> Iterator[tuple[str, str]]:
    seen = [
        [label for label, score in zip(frame.labels, frame.scores, strict=True) if score >= CONFIDENT]
        for frame in video.regions
    ]
    counts = Counter(label for labels in seen for label in dict.fromkeys(labels))
    yield "what is seen most often?", counts.most_common(1)[0][0] if counts else "nothing"
    yield "what is clearest at the start?", next(iter(seen[0]), "nothing")
    yield "what is clearest at the end?", next(iter(seen[-1]), "nothing")
    yield "does a person appear?", "yes" if "person" in counts else "no"
