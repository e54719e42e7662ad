"""`evaluate`, where the annotations are tubes."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.tuber.metrics import Scorer
from vqa_pipe.manifests.actions.annotations import Annotations, Marked, match_names
from vqa_pipe.manifests.actions.detections import SUFFIXES, tube_writer
from vqa_pipe.manifests.actions.reading import class_names, read_predicted
from vqa_pipe.manifests.outputs import check_output
from vqa_pipe.manifests.question import split_named
from vqa_pipe.manifests.tube import Boxes, Tube
from vqa_pipe.pipeline.actions.detection import read_tube_run
from vqa_pipe.pipeline.qa.pinning import open_for
from vqa_pipe.pipeline.store.nodes import Location


def evaluate_tubes(
    truth: Annotations,
    store: Location,
    *,
    run: Location | None,
    predictions: Location | None,
    split: str | None,
    save_predictions: Location | None,
    device: str,
) -> dict[str, Any]:
    """A video without detections, or without features, has all of its actions missed."""
    split, videos = _choose_split(truth, split)
    if save_predictions is not None:
        if run is None:
            raise UsageError("for tubes, --save-predictions goes with --run")
        check_output(
            "--save-predictions", os.fspath(save_predictions), SUFFIXES, [truth.location, *truth.files]
        )
    scorer = Scorer(truth.format)
    if run is None:
        report = _score_file(scorer, videos, read_predicted(str(predictions), truth))
    else:
        report = _score_run(scorer, truth, videos, Path(run), store, save_predictions, device)
    return scorer.summary() | {"split": split, "videos": len(videos)} | report


def _choose_split(truth: Annotations, split: str | None) -> tuple[str, dict[str, Marked]]:
    splits = {marked.split for marked in truth.videos.values()}
    split = split or (next(iter(splits)) or "all" if len(splits) == 1 else "test")
    split = split_named(split) or split
    videos = {name: marked for name, marked in truth.videos.items() if split in ("all", marked.split)}
    if not videos:
        named = ", ".join(sorted(filter(None, splits)))
        others = f"its splits are {named}" if named else "it has no splits"
        raise UsageError(f"{truth.location} has no {split} videos; {others}")
    if not any(len(marked.boxes.times) for marked in videos.values()):
        raise VqaPipeError(
            f"{truth.location} has no boxes to score" + f" in its {split} split" * (split != "all")
        )
    return split, videos


def _score_file(
    scorer: Scorer, videos: Mapping[str, Marked], predicted: Mapping[str, Marked]
) -> dict[str, Any]:
    for name, marked in videos.items():
        if (found := predicted.get(name)) is None:
            scorer.add(marked, Boxes.of([]))
        elif found.unit == marked.unit == "frames":
            scorer.add(marked, found.boxes)
        else:
            scorer.add(marked.timed(name, found.length), found.timed(name, marked.length).boxes)
    return {"without_predictions": sorted(videos.keys() - predicted.keys())}


def _score_run(
    scorer: Scorer,
    truth: Annotations,
    videos: Mapping[str, Marked],
    run: Path,
    store: Location,
    save: Location | None,
    device: str,
) -> dict[str, Any]:
    record = read_tube_run(run)
    stored = open_for(record, store)
    ids = {name: at for name, at in match_names(videos, stored).items() if "motion" in stored[at].streams}
    if not ids:
        raise truth.lacking_grids(list(videos), len(videos))
    names = class_names(set(record.vocabulary.answers), truth, f"the run {run}")

    from vqa_pipe.heads.tuber.detecting import Detector

    detector = Detector(run, stored, device)
    with nullcontext() if save is None else tube_writer(Path(save), truth.classes) as writer:
        for name, marked in videos.items():
            if name not in ids:
                scorer.add(marked, Boxes.of([]))
                continue
            video = stored[ids[name]]
            found = (tube for tube in detector.tubes(video) if tube.label in names)
            tubes = [Tube(names[tube.label], tube.times, tube.boxes, tube.scores) for tube in found]
            scorer.add(marked.timed(name, video.duration), Boxes.of(tubes))
            if writer:
                writer.add(name, video.duration, tubes, marked.first_second(video.duration))
    return {
        "head": record.settings.head,
        "models": {"motion": record.features["motion"]["recipe"]["model"]},
        "missing_video": sorted(videos.keys() - ids.keys()),
        "used_for_training": sorted(set(ids.values()).intersection(record.videos["train"])),
        "used_for_early_stopping": sorted(set(ids.values()).intersection(record.videos["val"])),
    }
