import pickle
import sys

import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_array_equal

import vqa_pipe
from tests.api.stores import LABELS, damage, write_store
from tests.servers import dask_cluster
from tests.store.parts import frames, write_part
from vqa_pipe.errors import DamagedStoreError, MissingStreamError, UsageError
from vqa_pipe.pipeline.store import lazy


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_BYTES", 170)


def joined(store, kind, array):
    return np.concatenate([video.stream(kind).read(array) for video in store.values()])


def test_every_array_has_a_dask_view(store):
    for kind, stream in store["kitchen"].streams.items():
        for array in stream.arrays:
            assert_array_equal(store.to_dask(kind, array).compute(), joined(store, kind, array), strict=True)


@pytest.mark.parametrize(
    "index", [3, -1, np.s_[5:30:4], np.s_[::-3], np.s_[4:4], np.s_[9, 2], np.s_[:, 1], [30, 2]]
)
def test_any_index_of_a_view(store, index):
    assert_array_equal(store.to_dask("regions")[index].compute(), joined(store, "regions", "features")[index])


@pytest.mark.parametrize("kind", ["frames", "regions", "motion", "events", "tubes"])
@pytest.mark.parametrize("ids", [["kitchen", "empty", "007"], ["empty"]])
def test_an_xarray_view_says_whose_each_row_is(store, kind, ids):
    view = store.select(ids).to_xarray(kind)
    assert all(variable.chunks for variable in view.data_vars.values()) and repr(view)
    view = view.compute()
    for video_id in ids:
        own, stream = view.isel(row=view.video_id == video_id), store[video_id].stream(kind)
        for name in view.data_vars:
            assert_array_equal(own[name], stream.read(name))
        if kind == "regions":
            assert_array_equal(
                own.times, stream.read("times").repeat(np.diff(stream.read("ends"), prepend=0))
            )


def test_views_of_different_videos_are_not_confused(store):
    one, other = (store.select(ids).to_dask() for ids in (["007", "a/x"], ["a/x", "007"]))
    assert (one - other).any().compute()


@pytest.mark.parametrize("how", ["missing", "zeroed"])
def test_a_view_is_lazy_and_raises_on_damage(copied, how):
    damage(copied, "frames", how)
    store = vqa_pipe.open_store(copied)
    for view in (store.to_dask(), store.to_xarray().features):
        with pytest.raises(DamagedStoreError):
            view.sum().compute()


def test_a_cluster_computes_a_view(store, tmp_path):
    with dask_cluster(tmp_path, 1) as (address, _), Client(address):
        assert (
            store.to_xarray("regions").compute().equals(store.to_xarray("regions").compute(scheduler="sync"))
        )


def test_the_graph_grows_by_a_few_bytes_a_video(tmp_path, monkeypatch):
    monkeypatch.undo()
    write_part(tmp_path, {f"video-{number}": frames(1) for number in range(5000)})
    graph = dict(vqa_pipe.open_store(tmp_path).to_dask().dask)
    assert len(graph) == 1 + 10 and len(pickle.dumps(graph)) < 20 * 5000


def test_the_table_of_videos_tells_none_from_missing(copied):
    write_store(copied, {"late": 1.0}, kinds=["frames"], segment=False)
    store = vqa_pipe.open_store(copied)
    table = store.to_pandas().set_index("video_id")
    assert list(table.index) == list(store)
    assert table.loc["kitchen"].tolist() == [5.0, "/kitchen.mp4", 20, 20, 5, 5]
    assert table.detections["empty"] == 0 and table.detections.isna()["late"]
    assert "late" not in set(store.to_pandas("detections").video_id)


def test_the_tables_of_detections_events_and_tubes(store):
    detections, events, tubes = map(store.to_pandas, ["detections", "events", "tubes"])
    for video_id, video in store.items():
        own = detections[detections.video_id == video_id]
        assert_array_equal(own[["x1", "y1", "x2", "y2"]], video.regions.boxes)
        assert_array_equal(own.score, video.regions.scores)
        assert list(own.label) == [LABELS[label] for label in video.regions.labels]
        assert_array_equal(
            own.frame, np.arange(len(video.regions.times)).repeat(np.diff(video.regions.offsets))
        )
        assert_array_equal(own.time, video.regions.times[own.frame])
        assert_array_equal(events[events.video_id == video_id][["start", "end"]], video.events)
        assert_array_equal(tubes[tubes.video_id == video_id].time, video.tubes[0].times)
    assert set(tubes.label) == {"sit"}
    assert list(store.select("empty").to_pandas("detections")) == list(detections)


def test_mistakes_say_what_to_do(tmp_path, monkeypatch):
    write_part(tmp_path, {"a": frames(1)})
    store = vqa_pipe.open_store(tmp_path)
    with pytest.raises(MissingStreamError, match="has no events; run `vqa-pipe segment`"):
        store.to_pandas("events")
    monkeypatch.setitem(sys.modules, "pandas", None)
    monkeypatch.setitem(sys.modules, "xarray", None)
    for mistake, message in [
        (store.to_pandas, "pip install pandas"),
        (store.to_xarray, "pip install xarray"),
        (lambda: store.to_pandas("boxes"), "the tables are videos, detections"),
        (lambda: store.to_dask("frame"), "the kinds are"),
        (lambda: store.to_dask("frames", "boxes"), "they have times"),
        (lambda: store.select(["b"]), "no video 'b'"),
    ]:
        with pytest.raises(UsageError, match=message):
            mistake()


def test_a_selection_is_a_store_of_its_own(store):
    chosen = store.select(["kitchen", "007", "kitchen"])
    assert list(chosen) == ["kitchen", "007"] and "empty" not in chosen and len(store) == 4
    with pytest.raises(KeyError, match="this selection has no video 'empty'"):
        chosen["empty"]


def test_reprs_are_short_and_read_no_features(copied):
    damage(copied, "regions", "missing")
    store = vqa_pipe.open_store(copied)
    video = store["kitchen"]
    assert (
        repr(video)
        == "Video('kitchen', 5.0 s, regions (20, 6), frames (20, 6), motion (5, 6), events, tubes)"
    )
    assert "4 videos, regions, frames, motion, events-" in repr(store)
    assert repr(video.regions).startswith("Regions(20 in 10 frames: ")
    assert repr(store["empty"].regions[0]) == "FrameRegions(none)"
    for each in (video.regions[0], video.grid, *video.streams.values(), vqa_pipe.verify(copied)):
        assert len(repr(each)) < 150


def test_regions_are_grouped_by_video(store):
    view = store.to_xarray("regions")
    view.video_id.load()
    assert view.scores.groupby("video_id").count().sel(video_id="kitchen") == 20
