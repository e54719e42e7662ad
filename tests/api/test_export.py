"""Each format is read back with its usual library."""

import base64
import csv
import html
import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest
import webvtt
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

import vqa_pipe
from tests.api.stores import LABELS, SECONDS, WIDTH, write_store
from tests.running import cli
from vqa_pipe.manifests.outputs import unguarded
from vqa_pipe.pipeline.exporting import parquet as parquet_export
from vqa_pipe.pipeline.exporting import tsv
from vqa_pipe.pipeline.store import columns

ODD_IDS = [
    *[
        "../up",
        "../../escape",
        "/rooted",
        "a/../b",
        "b",
        "a",
        "a/b",
        "a//b",
        "a/./b",
        "a/",
        ".",
        "..",
        ".hidden",
    ],
    *["Clip", "clip", "straße", "STRASSE", "café", "日本語", "x" * 300, "x" * 299 + "y", "y/" * 400 + "z"],
    *[
        "back\\slash",
        "c:d",
        "what?",
        "NUL",
        "dot.",
        " space",
        "tab\t=1",
        "line\n=1",
        'quo"te',
        "nul\0",
        "100%",
    ],
    *["=1+1", "'=1+1", "-yt_id", "@home", "+1", "a,=1;=2", "a_fps.npy/x", "a.vtt/x", "export.json/x", "NA"],
    "_up~" + "0" * 16,
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(columns, "BLOCK_VALUES", 7 * WIDTH)
    monkeypatch.setattr(tsv, "BLOCK_VALUES", 13 * WIDTH)
    monkeypatch.setattr(parquet_export, "GROUP_BYTES", 500)


@pytest.fixture(scope="module", params=["ordinary", "odd"])
def any_store(request, location, tmp_path_factory):
    if request.param == "odd":
        location = write_store(tmp_path_factory.mktemp("odd"), dict.fromkeys(ODD_IDS, 1.5))
    return vqa_pipe.open_store(location)


def export(store, out, **options):
    """Gives each video with its name in the export."""
    renamed = vqa_pipe.export(out, store, **options).renamed
    assert not renamed.keys() & {*SECONDS, "café", "日本語", "100%", "-yt_id", "a/b"}
    assert list(out.parent.iterdir()) == [out]
    return [(renamed.get(video_id, video_id), video) for video_id, video in store.items()]


def assert_files_stay_apart(top, out, count):
    files = [path for path in top.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(out) for path in files)
    assert len({str(path).casefold() for path in files}) == count + 1  # with export.json


def assert_no_formula(file):
    """However a spreadsheet splits it."""
    own = "\t" if file.suffix == ".tsv" else ","
    with file.open(newline="") as text:
        assert not [
            cell for row in csv.reader(text, delimiter=own) for cell in row if re.match(r"\s*[=+\-@]", cell)
        ]
    assert not re.search(r"[,;\t\n]\s*[=+\-@]", re.sub(r'"[^"]*"', "", file.read_text()))


def test_npy(any_store, tmp_path):
    out = tmp_path / "deep/down/output"
    named = export(any_store, out, format="npy")
    for name, video in named:
        frames, motion = f"{out}/timm/resnet50.a1_in1k/{name}", f"{out}/i3d/{name}"
        assert_array_equal(np.load(f"{frames}_timm.npy"), video.frames, strict=True)
        assert_array_equal(np.load(f"{frames}_timestamps_ms.npy"), 1000 * video.times, strict=True)
        assert_array_equal(np.load(f"{frames}_fps.npy"), np.array(4.0), strict=True)
        assert_array_equal(np.load(f"{motion}_rgb.npy"), video.motion)
        assert_array_equal(np.load(f"{motion}_timestamps_ms.npy"), 1000 * video.motion_spans[:, 1])
    assert_files_stay_apart(tmp_path, out, 6 * len(any_store))
    assert json.loads((out / "export.json").read_text())["names"] == {v.video_id: name for name, v in named}


def test_hdf5(any_store, tmp_path):
    named = export(any_store, tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert list(file["videos/name"].asstr()) == [name for name, _ in named]
        assert list(file["videos/video_id"].asstr()) == [each.replace("\0", r"\0") for each in any_store]
        assert list(file["videos/duration"]) == [video.duration for _, video in named]
        assert json.loads(file["regions"].attrs["recipe"])["labels"] == LABELS
        for name, video in named:
            for kind, stream in video.streams.items():
                for array, rows in stream.arrays.items():
                    assert_array_equal(file[kind][array][name][:], rows[:], strict=True)


def read_tsv(file):
    fields = ["image_id", "image_w", "image_h", "num_boxes", "boxes", "features"]
    with file.open() as text:
        return {unguarded(row["image_id"]): row for row in csv.DictReader(text, fields, delimiter="\t")}


def decoded(cell, width):
    return np.frombuffer(base64.b64decode(cell), np.float32).reshape(-1, width)


def test_tsv(any_store, tmp_path):
    named = export(any_store, tmp_path / "out.tsv", frame_size=(640, 480))
    rows = read_tsv(tmp_path / "out.tsv")
    for name, video in named:
        for number, regions in enumerate(video.regions[::2]):  # they were detected at half the rate
            row = rows.pop(f"{name}/{number:06}")
            assert [row["image_w"], row["image_h"], row["num_boxes"]] == ["640", "480", str(len(regions))]
            assert_allclose(decoded(row["boxes"], 4), regions.boxes * [640, 480, 640, 480], rtol=1e-6)
            assert_array_equal(decoded(row["features"], WIDTH), regions.features)
    assert not rows
    assert_no_formula(tmp_path / "out.tsv")


def test_tsv_is_imported_again(any_store, tmp_path):
    named = export(any_store, tmp_path / "out.tsv")
    assert not vqa_pipe.import_features(tmp_path / "out.tsv", tmp_path / "again", image_fps=2).failed
    again = vqa_pipe.open_store(tmp_path / "again")
    assert len(again) == len(any_store)
    for name, video in named:
        for array in ("times", "ends", "boxes", "features"):
            assert_array_equal(again[name].stream("regions").read(array), video.stream("regions").read(array))


def test_tsv_of_stills_keeps_their_ids_and_guards_base64(tmp_path):
    store = vqa_pipe.open_store(
        write_store(tmp_path / "s", {str(n): 0 for n in range(200)}, ["regions"], False)
    )
    vqa_pipe.export(tmp_path / "out.tsv", store)
    assert "\t'+" in (tmp_path / "out.tsv").read_text()
    assert_no_formula(tmp_path / "out.tsv")
    rows = read_tsv(tmp_path / "out.tsv")
    vqa_pipe.import_features(tmp_path / "out.tsv", tmp_path / "again")
    again = vqa_pipe.open_store(tmp_path / "again")
    for video_id, video in store.items():
        assert_array_equal(decoded(rows[video_id]["boxes"], 4) / 1024, video.regions.boxes)
        assert_array_equal(again[video_id].regions.boxes, video.regions.boxes)


@pytest.mark.parametrize("kind", ["frames", "regions", "motion", "events", "tubes"])
def test_parquet(any_store, tmp_path, kind):
    export(any_store, tmp_path / "out.parquet", kinds=kind)
    table = parquet.read_table(tmp_path / "out.parquet")
    assert json.loads(table.schema.metadata[b"vqa_pipe.recipe"])["kind"] == kind
    table = table.to_pandas()
    for video_id, video in any_store.items():
        own, stream = table[[each == video_id for each in table.video_id]], video.stream(kind)
        if "features" in stream.arrays:
            assert_array_equal(np.reshape(list(own.features), (-1, WIDTH)), stream.read("features"))
        if "spans" in stream.arrays:
            assert_array_equal(own[["start", "end"]], stream.read("spans"))
        if "boxes" in stream.arrays:
            assert_array_equal(own[["x1", "y1", "x2", "y2"]], stream.read("boxes"))
            assert_array_equal(own.score, stream.read("scores"))
            assert list(own.label) == [stream.recipe["labels"][label] for label in stream.read("labels")]
        if kind == "regions":
            assert_array_equal(own.time, video.regions.times.repeat(np.diff(video.regions.offsets)))
        if kind == "frames":
            assert_array_equal(own[["time", "source_time"]].T, [video.times, video.source_times])
        if kind == "events":
            assert list(own.objects) == list(map("; ".join, video.event_objects))


def test_parquet_without_rows_has_its_columns(store, tmp_path):
    vqa_pipe.export(tmp_path / "out.parquet", store, kinds="regions", video_ids=["empty"])
    table = pd.read_parquet(tmp_path / "out.parquet")
    assert table.empty and list(table) == [*store.to_pandas("detections"), "features"]


def test_csv(any_store, tmp_path):
    export(any_store, tmp_path / "out.csv")
    assert_no_formula(tmp_path / "out.csv")
    text = dict.fromkeys(["video_id", "objects"], unguarded)
    table = pd.read_csv(tmp_path / "out.csv", converters=text, keep_default_na=False, engine="python")
    expected = [
        [video_id, event, *video.events[event], "; ".join(objects)]
        for video_id, video in any_store.items()
        for event, objects in enumerate(video.event_objects)
    ]
    assert table.to_numpy().tolist() == expected and any(row[-1].startswith("=") for row in expected)


def test_vtt(any_store, tmp_path):
    out, texts = tmp_path / "deep/down/output", []
    for name, video in export(any_store, out, format="vtt"):
        cues = webvtt.read(f"{out}/{name}.vtt")
        times = [[pd.Timedelta(time).total_seconds() for time in (cue.start, cue.end)] for cue in cues]
        assert_allclose(times, video.events, atol=0.0005)
        for event, (cue, objects) in enumerate(zip(cues, video.event_objects, strict=True)):
            assert html.unescape(cue.text).split() == ("; ".join(objects) or f"Event {event}").split()
            texts.append(cue.raw_text)
    assert "&lt;b&gt;R&amp;D --&gt; x y" in "".join(texts)
    assert_files_stay_apart(tmp_path, out, len(any_store))


def test_the_command_says_what_it_wrote_and_left_out(copied, tmp_path):
    write_store(copied, {"late": 1.0, "../up": 1.0}, kinds=["frames"], segment=False)
    result = cli("export", tmp_path / "out", "--format", "npy", "--store", copied)
    assert result.stdout == f"Exported frames of 6 videos, motion of 4 videos to {tmp_path / 'out'}\n"
    assert "No motion for 2 videos: ../up, late" in result.stderr and "'../up' is _up~" in result.stderr
    result = cli("export", tmp_path / "one.h5", "--kind", "motion", "--video", "007", "--store", copied)
    assert "Exported motion of 1 video " in result.stdout
