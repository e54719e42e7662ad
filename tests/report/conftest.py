import csv
from types import SimpleNamespace

import pytest

import vqa_pipe
from tests.heads.conftest import one_thread  # noqa: F401
from tests.report.stores import HTML, filmed, write_store
from vqa_pipe.pipeline.store.part import Source
from vqa_pipe.reporting.stage import report


@pytest.fixture(scope="package")
def job(tmp_path_factory):
    """30 videos and two failures, a run, and their report. Whatever can be named with HTML is."""
    folder = tmp_path_factory.mktemp("report")
    film = filmed("", folder / "film.mp4")
    ids = [f"video {HTML}", *(f"hall/{number:02}" for number in range(29))]
    failures = [
        Source("broken", cause="not a video", detail=f"it holds {HTML}"),
        Source("lost", cause="missing", detail="lost.mp4 does not exist"),
    ]
    store = write_store(folder / "store", (film._replace(video_id=each) for each in ids), failures)
    vqa_pipe.segment(store, method="objects")

    qa, run = folder / "qa.csv", folder / "run"
    with qa.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["video_id", "question", "answer", "type", "split"])
        for video_id, split in zip(ids, ["test"] * 2 + ["val"] * 2 + ["train"] * 4, strict=False):
            table.writerow([video_id, f"what comes first? {HTML}", f"cup {HTML}", f"first {HTML}", split])
            table.writerow(
                [video_id, "what comes last?", "kettle" if split != "test" else "pan", "last", split]
            )
    vqa_pipe.train(qa, run, store, epochs=2, head_settings={"hidden": 8, "min_steps": 3})
    written = report(store, folder / "report", videos=2, run=run, qa=qa)
    return SimpleNamespace(store=store, qa=qa, run=run, report=written, named=ids[0])
