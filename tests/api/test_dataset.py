import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.utils.data import DataLoader

import vqa_pipe
from tests.api.stores import WIDTH, damage, write_store
from tests.servers import s3_server
from vqa_pipe import VideoDataset, collate
from vqa_pipe.errors import DamagedStoreError, MissingStreamError, UsageError


def assert_batch_holds(store, batch):
    for at, video_id in enumerate(batch["video_id"]):
        video, one = store[video_id], {name: values[at] for name, values in batch.items()}
        assert one["duration"] == video.duration
        for name, mask in [("times", "time"), ("frames", "time"), ("motion", "motion"), ("events", "event")]:
            assert one[name].dtype == torch.float32
            assert_array_equal(one[name][one[f"{mask}_mask"]], getattr(video, name))
            assert not one[name][~one[f"{mask}_mask"]].any()
        for t, regions in enumerate(video.regions):
            mask = one["region_mask"][t]
            assert_array_equal(one["regions"][t][mask], regions.features)
            assert_array_equal(one["region_boxes"][t][mask], regions.boxes)
            assert_array_equal(one["region_scores"][t][mask], regions.scores)
            assert_array_equal(one["region_weights"][t][mask], video.focal_weights[regions.rows])
            assert [video.regions.class_names[n] for n in one["region_labels"][t][mask]] == regions.labels
        assert not one["region_mask"][len(video.times) :].any()
        assert (one["region_labels"][~one["region_mask"]] == -1).all()


@pytest.fixture(scope="module", params=["disk", "fsspec", "s3"])
def anywhere(request, location, tmp_path_factory):
    if request.param != "s3":
        yield location if request.param == "disk" else f"local://{location}"
        return
    with s3_server(tmp_path_factory.mktemp("s3")) as filesystem:
        filesystem.put(str(location), "corpus/features.zarr", recursive=True)
        yield "s3://corpus/features.zarr"


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_read_a_store_that_the_parent_has_read(anywhere, start):
    store = vqa_pipe.open_store(anywhere)
    dataset = VideoDataset(store)
    assert_batch_holds(store, collate(list(dataset)))
    loader = DataLoader(
        dataset,
        2,
        shuffle=True,
        num_workers=2,
        collate_fn=collate,
        multiprocessing_context=start,
        timeout=300,
    )
    batches = list(loader)
    assert sorted(video_id for batch in batches for video_id in batch["video_id"]) == list(store)
    for batch in batches:
        assert_batch_holds(store, batch)


def test_limits_take_even_frames_and_the_best_regions(store):
    video = store["kitchen"]
    sample = VideoDataset(store, ["kitchen"], max_frames=4, max_regions=2)[0]
    rows = np.searchsorted(video.times, sample["times"].numpy())
    assert len(rows) == len(sample["motion"]) == 4 and np.ptp(np.diff(rows)) <= 1
    assert_array_equal(sample["frames"], video.frames[rows])
    for t, row in enumerate(rows):
        assert_array_equal(sample["regions"][t][sample["region_mask"][t]], video.regions[row].features[:2])


def test_a_batch_without_any_region_has_the_same_entries(store):
    batch = collate(list(VideoDataset(store, ["empty", "empty"], kinds="regions")))
    assert batch["regions"].shape == (2, 4, 0, WIDTH) and "frames" not in batch


def test_added_entries_are_collated():
    batch = collate(
        [{"words": np.array([3]), "y": 1, "q": "a"}, {"words": np.array([4, 5]), "y": 2, "q": "b"}]
    )
    assert batch["words"].tolist() == [[3, 0], [4, 5]]
    assert batch["y"].tolist() == [1, 2] and batch["q"] == ["a", "b"]


def test_damage_reaches_the_training_loop(copied):
    damage(copied, "frames", "zeroed")
    with pytest.raises(DamagedStoreError, match="is damaged"):
        list(DataLoader(VideoDataset(copied), num_workers=1, collate_fn=collate))


def test_mistakes_are_refused_before_any_sample(copied):
    write_store(copied, {"late": 1.0}, kinds=["frames"], segment=False)
    with pytest.raises(MissingStreamError, match=r"1 of 5 videos have no regions, such as 'late'"):
        VideoDataset(copied)
    assert len(VideoDataset(copied, kinds=["frames"])) == 5
    for mistake, message in [
        ({"video_ids": ["kitchen.mp4"]}, r"no video 'kitchen.mp4'; its ids are like"),
        ({"video_ids": [7]}, "id is text"),
        ({"kinds": "frame"}, "the kinds are frames"),
        ({"max_frames": 0}, "at least 1"),
    ]:
        with pytest.raises(UsageError, match=message):
            VideoDataset(copied, **mistake)
