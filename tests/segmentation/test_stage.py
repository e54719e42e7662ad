"""`segment` on a store."""

import csv

import numpy as np
import pytest

import vqa_pipe
from tests.running import cli
from tests.segmentation.scenes import LABELS, box, centred, frames, regions, shots, video, write_store
from vqa_pipe.pipeline.segmentation.settings import METHODS, REVISION
from vqa_pipe.pipeline.segmentation.stage import settings_of


def random_video(seed, kinds):
    """The first is a still image. The regions are often at a lower rate than the frames."""
    rng = np.random.default_rng(seed)
    fps, every = rng.choice([0.5, 1, 4, 7.5]), rng.choice([1, 2, 4])
    features = shots(*rng.integers(1, 12, rng.integers(1, 6)), seed=seed) if seed else shots(1)
    rows = [
        [box(rng.choice(LABELS), *rng.uniform(0.3, 0.7, 2), rng.random()) for _ in range(rng.integers(4))]
        for _ in features[::every]
    ]
    streams = {"frames": frames(features, fps), "regions": regions(rows, fps / every)}
    duration = (len(features) - rng.uniform(0, 0.99)) / fps if seed else 0
    return video(*(streams[kind] for kind in kinds), video_id=f"{seed:02}", duration=duration)


@pytest.mark.parametrize("kinds", [("frames",), ("regions",), ("frames", "regions")], ids="+".join)
def test_every_methods_events_tile_the_video(tmp_path, kinds):
    store = write_store(tmp_path / "store", [random_video(seed, kinds) for seed in range(25)])
    for name, method in METHODS.items():
        if method.needs and not set(method.needs) & set(kinds):
            continue
        assert vqa_pipe.segment(store, method=name).done == 25
        still, *videos = vqa_pipe.open_store(store).values()
        assert still.events.tolist() == [[0, 0]]
        for each in videos:
            starts, ends = each.events.T
            assert [*starts, each.duration] == [0, *ends]
            assert (starts < ends).all()
            assert len(each.event_objects) == len(starts)


def two_events(video_id):
    return video(frames(shots(8, 6)), regions(centred("ab " * 8 + "c " * 6)), video_id=video_id)


@pytest.fixture
def store(tmp_path):
    return write_store(tmp_path / "store", [two_events("kitchen")])


def test_the_recipe_holds_what_moves_a_cut_and_nothing_else(store):
    default = vqa_pipe.segment(store)
    recipe = next(iter(vqa_pipe.open_store(store).values())).stream("events").recipe
    assert (default.method, recipe["revision"]) == ("changes", REVISION)
    assert vqa_pipe.segment(store, **vars(settings_of(recipe))).stream == default.stream
    assert vqa_pipe.segment(store, window=9, min_length=1).stream == default.stream
    others = [vqa_pipe.segment(store, **{name: 0.4}).stream for name in ("penalty", "min_length", "tau")]
    assert len({default.stream, *others}) == 4


def test_print(store):
    result = cli("segment", "--store", store, "--print")
    assert result.stdout.splitlines() == [
        "video_id  event     start       end  objects",
        "kitchen       0      0.00      2.00  a; b",
        "kitchen       1      2.00      3.50  c",
    ]
    assert "Segmented 1 video by changes" in result.stderr


def test_a_saved_id_is_never_a_formula(tmp_path):
    ids = ["\t=1", "'=1", "+1", "-1", "=1+1", "@a", 'plain, "é"']
    store = write_store(tmp_path / "store", [two_events(each) for each in ids])
    assert cli("segment", "--store", store, "--save", tmp_path / "events.csv").exit_code == 0
    with (tmp_path / "events.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["video_id", "event", "start", "end", "objects"]
    assert [row[0] for row in rows[::2]] == [*(f"'{each}" for each in ids[:-1]), ids[-1]]
    assert rows[1][1:] == ["1", "2.0", "3.5", "c"]


def test_a_table_that_cannot_be_saved_is_an_error(store, tmp_path):
    result = cli("segment", "--store", store, "--save", tmp_path / "absent" / "events.csv")
    assert result.exit_code == 2
    assert "cannot write" in result.stderr


@pytest.mark.parametrize(
    "option",
    ["--penalty=0", "--penalty=nan", "--min-length=-1", "--min-length=inf", "--tau=2", "--revision=0"],
)
def test_a_bad_setting_is_bad_usage(store, option):
    assert cli("segment", "--store", store, option).exit_code == 2
