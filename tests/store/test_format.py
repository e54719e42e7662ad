import json
import warnings

import numpy as np
import pytest
import zarr

import vqa_pipe
from tests.running import FRAMES, cli, flags, snapshot, write_corpus
from tests.store.parts import frames, write_part
from vqa_pipe.manifests.video import widened
from vqa_pipe.pipeline.store import arrays


@pytest.mark.parametrize("seed", range(8))
def test_any_slice_reads_what_was_written_here_and_through_plain_zarr(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 100)
    monkeypatch.setattr(arrays, "CHUNKS_PER_SHARD", 5)
    random = np.random.default_rng(seed)
    width = int(random.integers(1, 70))
    videos = {str(number): frames(0, int(random.integers(0, 30)), width) for number in range(6)}
    for rows in videos.values():
        rows["features"][:] = random.normal(size=rows["features"].shape) * random.integers(2)
    write_part(tmp_path, videos)

    store = vqa_pipe.open_store(tmp_path)
    for video_id, rows in videos.items():
        for _ in range(20):
            wanted = slice(*random.integers(-35, 35, 2), random.choice([1, 1, 3, -2]))
            found = store[video_id].stream("frames").read("features", wanted)
            np.testing.assert_array_equal(found, rows["features"][wanted].astype(np.float32), strict=True)

    with warnings.catch_warnings(action="error"):
        root = zarr.open_group(tmp_path, mode="r")
        assert len(root.members(max_depth=None)) == 6  # the index, the stream, its part, and three arrays
        ((_, part),) = root["frames"].groups()
    record = part.attrs["vqa_pipe"]
    ids, ranges = record["part"]["videos"]["video_id"], record["arrays"]["features"]["ranges"]
    assert part["features"].shards and part["features"].dtype == np.float16
    for video_id, (start, stop) in zip(ids, ranges, strict=True):
        np.testing.assert_array_equal(part["features"][start:stop], videos[video_id]["features"])


def test_ids_stay_text(tmp_path):
    ids = ["007", "7", "NA", "a/x", "b/x", "x.1", "two words", "café", "../up", "=1+1"]
    write_part(tmp_path / "store", {video_id: frames(number) for number, video_id in enumerate(ids)})
    store = vqa_pipe.open_store(tmp_path / "store")
    assert list(store) == sorted(ids)
    assert [store[video_id].frames[0, 0] for video_id in ids] == list(range(len(ids)))
    assert 7 not in store


def test_many_short_videos_take_few_files(tmp_path):
    write_part(tmp_path, {str(number): frames(1, rows=4, width=512) for number in range(2000)})
    assert len(list(tmp_path.rglob("*"))) < 20


def test_a_newer_format_is_refused(tmp_path):
    write_part(tmp_path, {"a": frames(1)})
    root = json.loads((tmp_path / "zarr.json").read_text())
    root["attributes"]["vqa_pipe"]["format"] = 2
    (tmp_path / "zarr.json").write_text(json.dumps(root))
    result = cli("status", "--store", tmp_path)
    assert result.exit_code == 1
    assert "format 2" in result.stderr and "upgrade" in result.stderr


@pytest.mark.parametrize("command", ["extract", "segment", "status", "verify", "gc"])
@pytest.mark.parametrize("other_zarr", [False, True])
def test_a_folder_that_is_not_a_store_is_left_alone(tmp_path, command, other_zarr):
    videos = write_corpus(tmp_path / "videos", 1)
    if other_zarr:
        zarr.create_group(videos, attributes={"owner": "someone"})
    before = snapshot(tmp_path)
    result = cli(command, *([videos, *flags(FRAMES)] if command == "extract" else []), "--store", videos)
    assert result.exit_code == 2
    assert f"{videos} is not a vqa-pipe store" in result.stderr
    assert snapshot(tmp_path) == before


def test_every_float16_is_widened_exactly():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = np.tile(every, (3, 1))[:, 5:].T  # of several blocks, and not contiguous
    assert widened(values).tobytes() == values.astype(np.float32).tobytes()


def test_one_row_is_read_by_its_number(tmp_path):
    write_part(tmp_path, {"a": frames(1)})
    times = vqa_pipe.open_store(tmp_path)["a"].stream("frames").arrays["times"]
    assert [times[0], times[-1]] == [0, 0.5] and list(times) == [0, 0.25, 0.5]
