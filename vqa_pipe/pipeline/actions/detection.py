"""`detect`: find the actions in stored videos, or in new ones."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.run import RunRecord, read_run
from vqa_pipe.heads.settings import TUBER
from vqa_pipe.manifests.actions.detections import SUFFIXES, tube_writer
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.locations import absolute, as_id, default_id, is_url, redact
from vqa_pipe.manifests.outputs import check_output
from vqa_pipe.manifests.tube import Tube
from vqa_pipe.pipeline.actions.keeping import Keeper
from vqa_pipe.pipeline.qa.asking import absent_video, extract_as_in_run
from vqa_pipe.pipeline.qa.pinning import open_for
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location, find_store
from vqa_pipe.pipeline.store.reader import Store

MIN_SCORE = 0.3


def detect(
    run: Location,
    video: Location | None = None,
    store: Location = DEFAULT_STORE,
    *,
    out: Location | None = None,
    draw: Location | None = None,
    keep: bool = False,
    min_score: float = MIN_SCORE,
    first_second: int = 0,
    device: str = "auto",
    weights: Location | None = None,
    on_tube: Callable[[str, Tube], None] | None = None,
) -> dict[str, list[Tube]]:
    """The tubes of each video, by id. `video` is an id in the store, a file, or None for the whole store.

    `out` is a .json or AVA .csv file to write, and `draw` an .mp4. `keep` puts the tubes in the store. With
    `on_tube`, each is handed over as it ends and the lists stay empty, so that memory does not grow.
    """
    record, video = read_tube_run(Path(run)), None if video is None else os.fspath(video)
    if not 0 <= min_score <= 1:
        raise UsageError(f"--min-score must be from 0 to 1, not {min_score}")
    if out is not None:
        check_output("--out", os.fspath(out), SUFFIXES, Path(run).iterdir())
    if draw is not None and video is None:
        raise UsageError("--draw needs a VIDEO")
    if draw is not None:
        check_output("--draw", os.fspath(draw), [".mp4"], [video])

    with ExitStack() as stack:
        if video is not None and (is_url(video) or Path(video).is_file()):
            store = (
                store if keep else stack.enter_context(tempfile.TemporaryDirectory(prefix="vqa-pipe-detect-"))
            )
            clip = Clip(default_id(video), absolute(video))
            extract_as_in_run(_as_stored(record, store), clip, store, device, weights)
            video = clip.video_id
        stored = open_for(record, store)
        ids = _chosen(stored, video)
        if draw is not None:
            from vqa_pipe.pipeline.actions.drawing import Canvas

            canvas = Canvas(stored, ids[0], Path(draw))

        from vqa_pipe.heads.tuber.detecting import Detector

        detector = Detector(Path(run), stored, device)
        writer = out and stack.enter_context(tube_writer(Path(out), record.context["class_ids"]))
        keeper = stack.enter_context(Keeper(stored, record, detector.digest, min_score)) if keep else None
        found: dict[str, list[Tube]] = {video_id: [] for video_id in ids}
        for each in map(stored.__getitem__, ids):
            tubes: Iterator[Tube] = (tube for tube in detector.tubes(each) if tube.score >= min_score)
            if on_tube:
                tubes = _shown_to(partial(on_tube, each.video_id), tubes)
            if draw is not None or not on_tube:
                tubes = _shown_to(found[each.video_id].append, tubes)
            if keeper:
                tubes = keeper.passing(each.video_id, tubes)
            if writer:
                writer.add(each.video_id, each.duration, tubes, first_second)
            for _ in tubes:
                pass
    if draw is not None:  # last, so that a video that has gone bad costs no other output
        canvas.draw(found[ids[0]], record.vocabulary.answers)
    return {
        name: [] if on_tube else sorted(tubes, key=lambda tube: tube.start) for name, tubes in found.items()
    }


def read_tube_run(run: Path) -> RunRecord:
    record = read_run(run)
    if record.settings.head != TUBER:
        raise UsageError(
            f"the run {run} answers questions; finding tubes needs one trained with --head {TUBER}"
        )
    return record


def _as_stored(record: RunRecord, store: Location) -> RunRecord:
    """With the name that the store already has for the run's motion stream."""
    motion, streams = record.features["motion"], Index(find_store(store, may_be_new=True)).streams
    name = next((name for name, part in streams.items() if part.recipe == motion["recipe"]), None)
    name = name or ("grid" if motion["stream"] in streams else motion["stream"])
    return replace(record, features={"motion": {**motion, "stream": name}})


def _chosen(store: Store, video: str | None) -> Sequence[str]:
    stream = store.streams["motion"]
    if video is None:
        return [video_id for video_id in store if store.index.current(stream, video_id)]
    if as_id(video) not in store:
        raise absent_video(store, as_id(video))
    if not store.index.current(stream, as_id(video)):
        raise VqaPipeError(
            f"{redact(video)!r} has no grid in the stream {stream!r}; name its file, or run "
            f"`vqa-pipe extract --motion-grid --motion-as {stream}` on it"
        )
    return [as_id(video)]


def _shown_to(look: Callable[[Tube], None], tubes: Iterable[Tube]) -> Iterator[Tube]:
    for tube in tubes:
        look(tube)
        yield tube
