"""`report`: write pages that show what a store holds, and how a run does."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.run import read_run
from vqa_pipe.heads.settings import check_device
from vqa_pipe.manifests.locations import as_id, expanded, is_url, redact
from vqa_pipe.manifests.tube import Tube
from vqa_pipe.manifests.video import Video
from vqa_pipe.pipeline.actions.detection import MIN_SCORE
from vqa_pipe.pipeline.decoding.process import DecoderProcess
from vqa_pipe.pipeline.qa.pinning import open_for
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location
from vqa_pipe.pipeline.store.reader import KINDS, Store, open_store
from vqa_pipe.pipeline.store.status import status
from vqa_pipe.reporting.corpus import sample, survey
from vqa_pipe.reporting.folder import report_folder
from vqa_pipe.reporting.pages import Page, plan_page
from vqa_pipe.reporting.pictures import add_pictures
from vqa_pipe.reporting.runs import Run, add_scores
from vqa_pipe.reporting.site import write_site

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Report:
    path: Path  # of index.html
    videos: int  # in the list, with those that failed
    pages: dict[str, Path]  # by id
    without_pictures: dict[str, str]  # by id, why its boxes are drawn on a blank

    def __repr__(self) -> str:
        return f"Report({str(self.path)!r}, videos {self.videos:,}, pages {len(self.pages):,})"


def report(
    store: Location = DEFAULT_STORE,
    out: Location = "report",
    *,
    videos: int = 40,
    ids: str | Sequence[str] = (),
    pictures: bool = True,
    read: Mapping[str, str] | None = None,
    run: Location | None = None,
    qa: Location | None = None,
    baseline: Location | None = None,
    split: str | None = None,
    format: str | None = None,
    label_map: Location | None = None,
    exclude: Location | None = None,
    fold: int | None = None,
    device: str = "auto",
) -> Report:
    """Write a static HTML report into the folder `out`, in place of any earlier one.

    Every video is listed. A sample of `videos` get a page each, and so do `ids`. `read` names the stream to
    show for a kind. A `run` adds its learning curves and, given `qa`, its scores and some answers. The blind
    baseline is trained for the occasion, unless `baseline` is a finished run or "none". The remaining
    options are `evaluate`'s.
    """
    scoring = {"split": split, "format": format, "label_map": label_map, "exclude": exclude, "fold": fold}
    _check(out, videos, read or {}, run, qa, {"baseline": baseline, **scoring})
    check_device(device)
    trained = None if run is None else Run(Path(expanded(run)), read_run(expanded(run)))
    is_pinned = trained and trained.record.features
    stored = open_for(trained.record, store) if trained and is_pinned else open_store(store, **read or {})
    chosen = {*_named(stored, [ids] if isinstance(ids, str) else ids), *sample(list(stored), videos)}

    out = Path(expanded(out))
    with report_folder(out) as folder:
        if trained and qa is not None:
            blind = None if baseline is None else expanded(baseline)
            add_scores(trained, expanded(qa), store, stored, blind, {**scoring, "device": device})
        pages = _plan_pages(stored, chosen, trained, device)
        (folder / "videos").mkdir()
        if pictures and pages:
            _illustrate(pages, stored, folder)
        found, corpus = status(store), survey(stored)
        for name, stream in found["streams"].items():
            stream["shown"] = name in stored.streams.values()
        write_site(folder, found, corpus, pages, trained)
    return Report(
        out / "index.html",
        len(corpus.rows.keys() | stored.failures.keys()),
        {video_id: out / f"{page.name}.html" for video_id, page in pages.items()},
        {video_id: page.why_blank for video_id, page in pages.items() if page.why_blank},
    )


def _check(
    out: Location,
    videos: int,
    read: Mapping[str, str],
    run: Location | None,
    qa: Location | None,
    needing_qa: Mapping[str, object],
) -> None:
    if is_url(expanded(out)) or not expanded(out):
        raise UsageError(f"--out needs a local folder, not {redact(expanded(out))!r}")
    if videos < 0:
        raise UsageError(f"--videos must be 0 or more, not {videos}")
    if unknown := set(read).difference(KINDS):
        raise UsageError(f"--read takes one of {', '.join(KINDS)} before the =, not {min(unknown)!r}")
    if read and run is not None:
        raise UsageError("--read does not go with --run, since the report then shows the run's own streams")
    if qa is not None and run is None:
        raise UsageError("--qa goes with --run; `vqa-pipe stats QA` describes the questions alone")
    if qa is None and (given := [name for name, value in needing_qa.items() if value is not None]):
        raise UsageError(f"--{given[0].replace('_', '-')} goes with --run RUN --qa QA")


def _named(store: Store, ids: Sequence[str]) -> list[str]:
    ids = [as_id(video_id) for video_id in ids]
    for video_id in (video_id for video_id in ids if video_id not in store):
        failure = store.failures.get(video_id)
        why = f"it failed ({failure})" if failure else "a report without --id lists the ids"
        raise UsageError(f"{store.index.folder} has no video {video_id!r}; {why}")
    return ids


def _plan_pages(store: Store, chosen: set[str], run: Run | None, device: str) -> dict[str, Page]:
    """The videos of a run's examples get pages too."""
    attended: dict[str, list[tuple[float, float]]] = {video_id: [] for video_id in chosen}
    for question, answer, _ in run.examples if run else ():
        attended.setdefault(question.video_id, []).append((answer.start, answer.end))
    tubes_of = _detector(run, store, device) if run and run.finds_tubes else _kept_tubes
    videos = map(store.__getitem__, sorted(attended))
    return {each.video_id: plan_page(each, tubes_of(each), attended[each.video_id]) for each in videos}


def _kept_tubes(video: Video) -> list[Tube]:
    return video.tubes if "tubes" in video.streams else []


def _detector(run: Run, store: Store, device: str) -> Callable[[Video], list[Tube]]:
    from vqa_pipe.heads.tuber.detecting import Detector

    log.info("Finding tubes with %s", run.folder)
    detector = Detector(run.folder, store, device)

    def found(video: Video) -> list[Tube]:
        tubes = detector.tubes(video) if "motion" in video.streams else ()
        return [tube for tube in tubes if tube.score >= MIN_SCORE]

    return found


def _illustrate(pages: Mapping[str, Page], store: Store, folder: Path) -> None:
    log.info("Taking pictures from %s of the videos", f"{len(pages):,}")
    with DecoderProcess(threads=2) as decoder:
        for video_id, page in pages.items():
            source = store.index.source(video_id)
            assert source is not None
            add_pictures(page, source, decoder, folder)
