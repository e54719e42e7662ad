import html
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import vqa_pipe
from tests.importing.releases import picture, write_tsv
from tests.media import frame_number, write_video
from tests.report.stores import FPS, filmed, write_store
from tests.running import snapshot
from tests.store.parts import frames, write_part
from vqa_pipe.cli.report import report as command
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.identity import fingerprint
from vqa_pipe.pipeline.store.part import Source
from vqa_pipe.reporting import charts, corpus
from vqa_pipe.reporting.stage import report

RELEASED = Path(__file__).parents[1] / "released/v1"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(path):
    """The text of a page."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", path.read_text())).split())


def listed(written):
    script = (written.path.parent / "assets/videos.js").read_text()
    listing = json.loads(json.loads(script[script.index("(") + 1 : script.rindex(")")]))
    return {row[0]: row[1:] for row in listing["rows"]}


def frames_shown(page):
    files = sorted(page.parent.glob(f"{page.stem}-*.jpg"))
    return [frame_number(np.asarray(Image.open(file))) for file in files]


def test_the_overview_counts_the_whole_corpus(job):
    text = words(job.report.path)
    assert "Videos 30 Footage 2.0 min median 4.0 s Events 60 median 2.0 s Failed 2 2 causes" in text
    assert "cup 60 kettle 60" in text and "missing 1 video lost.mp4 does not exist" in text
    assert listed(job.report)["hall/28"][:3] == [4, 2, [corpus.TIMELINE_STEPS / 2]]
    assert len(listed(job.report)) == job.report.videos == 32


def test_the_command_samples_videos_and_adds_those_named(job):
    arguments = ["--store", job.store, "--videos", "3", "--id", "hall/07", "--no-pictures"]
    assert (
        CliRunner().invoke(command, arguments).stdout == "Wrote report/index.html: 32 videos, 4 with a page\n"
    )
    assert not list(Path("report").rglob("*.jpg"))


def test_pictures_are_of_the_moments_that_the_boxes_are(tmp_path):
    whole = filmed("whole", tmp_path / "film.mp4")
    span = fingerprint(Clip("", whole.path, 1.5, 3.5))
    part = Source("part", span, whole.path, f"{whole.stamp}|1.5-3.5@None", 2)
    pages = report(write_store("store", [whole, part])).pages
    assert frames_shown(pages["whole"]) == [0, FPS, 2 * FPS, 3 * FPS]
    assert frames_shown(pages["part"]) == [1.5 * FPS, 2.5 * FPS]


def test_no_picture_comes_from_other_content(tmp_path):
    store = write_store("store", [filmed(name, tmp_path / f"{name}.mp4") for name in ("a", "b", "c")])
    assert not report(store).without_pictures
    Path("a.mp4").unlink()
    write_video("b.mp4", seconds=4, fps=FPS, seed=1)
    os.utime("c.mp4", (0, 0))
    written = report(store)
    assert written.without_pictures == {
        "a": "the source file is gone",
        "b": "the source file has changed since it was extracted",
    }
    assert [len(frames_shown(page)) for page in written.pages.values()] == [0, 0, 4]
    assert "Boxes are drawn on a blank" in words(written.pages["a"]) and "cup 0.90" in words(
        written.pages["a"]
    )


def test_stores_with_some_streams():
    write_part("store", {"bare": frames(1), "both": frames(2, rows=16)})
    assert "no events yet" in words(report("store", pictures=False).path)
    write_store("store", [Source("both", "first", duration=4)])
    vqa_pipe.segment("store")
    pages = report("store", pictures=False).pages
    assert "This video has no regions" in words(pages["bare"]) and "cup 0.90 80%" in words(pages["both"])


def test_imported_stills():
    vqa_pipe.import_features(write_tsv(Path("features.tsv"), {"one": picture(), "none": picture(count=0)}))
    vqa_pipe.segment()
    written = report()
    assert set(written.without_pictures.values()) == {"the features were imported without a video"}
    assert "A still picture" in words(written.pages["one"]) and "found nothing" in words(
        written.pages["none"]
    )


def test_superseded_events_are_not_counted_and_other_streams_can_be_shown():
    write_store("store", [Source("a", "1", duration=4), Source("b", "1", duration=4)])
    halves = vqa_pipe.segment("store", method="objects").stream
    vqa_pipe.segment("store", method="windows", window=1)
    write_store("store", [Source("a", "2", duration=6)])
    for read, events in ({}, 4), ({"events": halves}, 2):
        rows = listed(report("store", videos=0, read=read))
        assert (rows["a"][:2], rows["b"][:2]) == ([6, None], [4, events])


def test_a_long_video_and_a_large_corpus_are_sampled(monkeypatch):
    monkeypatch.setattr(corpus, "VIDEOS_FOR_LABELS", 1)
    write_store("store", [Source("long", "1", duration=600), Source("short", "1", duration=2)])
    vqa_pipe.segment("store", method="windows")
    written = report("store", pictures=False)
    page = written.pages["long"].read_text()
    assert (page.count('class="event"'), page.count('class="moment"')) == (300, 60)
    assert "in 1 of the videos" in words(written.path)


def test_a_run_is_scored_beside_the_blind_baseline(job):
    text, scores = (
        words(job.report.path.with_name("run.html")),
        vqa_pipe.evaluate(job.qa, job.store, run=job.run),
    )
    assert f"Score, test split {scores['score']:.1f}" in text and "question-only, which never sees" in text
    assert "last 2 0.0 0.0 0.0" in text and "not a held-out score" not in text
    answer = vqa_pipe.ask(job.run, "hall/00", "what comes last?", job.store)
    assert (
        f"{answer.start:.2f} s to {answer.end:.2f} s"
        in words(job.report.pages["hall/00"]).partition("Attended")[2]
    )


def test_a_run_keeps_to_its_own_events_and_says_what_it_has_seen(job):
    store = shutil.copytree(job.store, "store")
    vqa_pipe.segment(store, method="windows", window=1)
    options = {"videos": 0, "pictures": False, "run": job.run}
    written = report(store, **options, qa=job.qa, split="train", baseline=job.run)
    assert listed(written)["hall/00"][1] == 2
    assert "training used 4 of the scored videos" in words(Path("report/run.html"))
    report(store, **options)
    assert "--qa QA adds held-out scores" in words(Path("report/run.html"))


def test_the_baseline_never_learns_the_scored_answers(job):
    Path("new.csv").write_text("video_id,question,answer\nhall/20,what comes last?,pan\nabsent,what?,pan\n")
    report(job.store, videos=0, pictures=False, run=job.run, qa="new.csv")
    text = words(Path("report/run.html"))
    assert "There is no blind baseline: QA lacks" in text and "the store does not hold 1 of" in text


def test_kept_tubes_and_a_tuber_run():
    from tests.tubes import toys

    kept = report(RELEASED / "grids", pictures=False)
    tubes = vqa_pipe.open_store(RELEASED / "grids")["v00"].tubes
    assert tubes and all(f"{tube.label} {tube.score:.2f}" in words(kept.pages["v00"]) for tube in tubes)
    assert "Actions" in words(kept.path)

    table = toys.write_table(Path("tubes.csv"), toys.invent(2))
    store = toys.write_store("store", toys.invent(2))
    found = report(store, pictures=False, run=RELEASED / "tuber", qa=table)
    assert 'class="box tube' in found.pages["v00"].read_text()
    assert "Class True boxes Video AP Frame AP" in words(Path("report/run.html"))


def test_a_rerun_replaces_a_report_and_nothing_else(job):
    report(job.store, videos=2, pictures=False, run=job.run)
    Path("report/notes.txt").write_text("mine")
    before = snapshot(Path("report"))
    with pytest.raises(VqaPipeError, match=r"absent\.csv"):
        report(job.store, run=job.run, qa="absent.csv")
    assert snapshot(Path("report")) == before
    report(job.store, videos=1, pictures=False)
    assert sorted(each.name for each in Path("report").iterdir()) == [
        ".vqa-pipe-report",
        "assets",
        "index.html",
        "notes.txt",
        "videos",
    ]
    assert len(list(Path("report/videos").iterdir())) == 1

    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    for out in ("site", "site/index.html"):
        with pytest.raises(UsageError, match="is not a report"):
            report(job.store, out)
    assert snapshot(Path("site")) == {Path("site/index.html"): b"mine"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"store": "absent"}, "there is no store"),
        ({"videos": -1}, "0 or more"),
        ({"ids": "nobody"}, "has no video 'nobody'"),
        ({"ids": ["broken"]}, "it failed"),
        ({"qa": "qa.csv"}, "--qa goes with --run"),
        ({"split": "val"}, "--split goes with --run RUN --qa QA"),
        ({"run": "absent"}, "is not a run"),
        ({"run": RELEASED / "runs/timeline"}, "lacks the run's"),
        ({"read": {"boxes": "x"}}, "--read takes one of"),
        ({"out": "s3://bucket/report"}, "needs a local folder"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(job, options, message):
    with pytest.raises(VqaPipeError, match=message):
        report(**{"store": job.store} | options)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("values", [[0], [0.003, 0.001], [100] * 40, [-250, 80], [-3, -1]])
def test_a_curve_stays_within_its_axes(values):
    curve = charts.curve([{"number": at, "y": y} for at, y in enumerate(values, 1)], "y")
    assert all(0 <= x <= 1 and 0 <= y <= 1 for x, y, _, _ in curve.points)
    assert curve.y_ticks[0][1] <= min(values) and max(values) <= curve.y_ticks[-1][1]
