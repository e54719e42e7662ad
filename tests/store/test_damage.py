import os
import random
import shutil
from contextlib import suppress

import numpy as np
import pytest
import zarr

import vqa_pipe
from tests.media import write_video
from tests.running import FRAMES, FRAMES_AND_REGIONS, assert_same, cli, contents, flags, write_corpus
from tests.store.parts import frames, write_part
from vqa_pipe.errors import DamagedStoreError
from vqa_pipe.pipeline.store import arrays


def delete(path):
    path.unlink()


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[random.Random(len(content)).randrange(len(content))] ^= 1
    path.write_bytes(content)


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def readable(store):
    """Like `contents`, without what raises."""
    found = {}
    videos = vqa_pipe.open_store(store)
    for video_id in videos:
        with suppress(DamagedStoreError):
            for kind, stream in videos[video_id].streams.items():
                found |= {(video_id, kind, name): stream.read(name) for name in stream.arrays}
    return found


def test_harm_to_any_one_file_gives_no_wrong_number_and_a_rerun_mends_it(tmp_path):
    """The store has superseded rows, a failure and two segmentations, any of which might resurface."""
    videos, whole = write_corpus(tmp_path / "videos", 1), tmp_path / "whole"
    vqa_pipe.extract(videos, whole, **FRAMES_AND_REGIONS)
    write_video(videos / "000.mp4", seconds=0.5, seed=9)
    (videos / "text.mp4").write_text("not a video")
    vqa_pipe.extract(videos, whole, **FRAMES_AND_REGIONS)
    (videos / "text.mp4").unlink()
    vqa_pipe.segment(whole, method="windows", window=1)
    vqa_pipe.segment(whole, method="windows", window=0.25)
    expected = contents(whole)

    files = sorted(path.relative_to(whole) for path in whole.rglob("*") if path.is_file())
    repaired = set()
    for number, file in enumerate(files):
        for harm in (delete, flip_a_bit, cut_short):
            store = shutil.copytree(whole, tmp_path / f"{number}-{harm.__name__}")
            harm(store / file)
            assert_same(readable(store), expected, whole=False)
            # A repair takes a second, so each sort of file has one: arrays of one stream are all alike.
            sort = (*file.parts[:2], len(file.parts), file.name == "zarr.json")
            if sort not in repaired and number % 3 == (delete, flip_a_bit, cut_short).index(harm):
                repaired.add(sort)
                vqa_pipe.extract(videos, store, **FRAMES_AND_REGIONS)
                assert_same(contents(store), expected)
                assert not vqa_pipe.verify(store).damaged, file
                assert zarr.open_group(store, mode="r").members(max_depth=None)
            shutil.rmtree(store)
    assert len(repaired) > 20


def test_verify_finds_silent_rot_and_the_next_extract_repairs_it(tmp_path):
    videos, store = write_corpus(tmp_path / "videos", 1), tmp_path / "store"
    vqa_pipe.extract(videos, store, **FRAMES)
    (shard,) = store.glob("frames/*/features/c.*")
    vqa_pipe.extract(write_corpus(videos, 1, first=1), store, **FRAMES)
    expected, before = contents(store), shard.stat()
    flip_a_bit(shard)
    os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))

    result = cli("verify", "--store", store)
    assert result.exit_code == 1
    assert (
        "fails its checksum" in result.stdout and "  000\n" in result.stdout and "  001" not in result.stdout
    )
    assert (
        "Extracted 1 video; 1 already done" in cli("extract", videos, "--store", store, *flags(FRAMES)).stdout
    )
    assert cli("verify", "--store", store).exit_code == 0
    assert_same(contents(store), expected)


def test_a_lost_shard_affects_only_the_videos_in_it(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 16)
    monkeypatch.setattr(arrays, "CHUNKS_PER_SHARD", 4)
    write_part(tmp_path, {name: frames(1, rows=3) for name in "abcd"})
    next(tmp_path.glob("frames/*/features/c.1.0")).unlink()  # rows 4 to 7
    assert list(vqa_pipe.verify(tmp_path).damaged.values()) == [["b", "c"]]
    store = vqa_pipe.open_store(tmp_path)
    assert store["a"].frames.all() and store["d"].frames.all()
    with pytest.raises(DamagedStoreError, match=r"c\.1\.0 is missing"):
        _ = store["b"].frames


def test_a_shard_from_elsewhere_is_not_believed(tmp_path):
    write_part(tmp_path, {"a": frames(1)})
    write_part(tmp_path, {"b": frames(2)})
    shutil.copy(*sorted(tmp_path.glob("frames/*/features/c.*")))
    with pytest.raises(DamagedStoreError):
        _ = vqa_pipe.open_store(tmp_path)["b"].frames


def test_verify_checks_values_and_shapes(tmp_path):
    write_part(tmp_path, {"infinite": frames(np.inf)})
    write_part(tmp_path, {"uneven": frames(1) | {"times": np.zeros(2)}, "fine": frames(1)})
    problems = {video_ids[0]: problem for problem, video_ids in vqa_pipe.verify(tmp_path).damaged.items()}
    assert problems.keys() == {"infinite", "uneven"}
    assert "not finite" in problems["infinite"] and "differ in length" in problems["uneven"]


def test_the_index_is_rebuilt_from_the_parts(tmp_path):
    write_part(tmp_path, {"a": frames(1), "b": frames(1)})
    write_part(tmp_path, {"a": frames(2)}, "second")
    expected = contents(tmp_path)
    shutil.rmtree(tmp_path / "index")
    assert_same(contents(tmp_path), expected)
    vqa_pipe.collect_garbage(tmp_path)
    assert len(list(tmp_path.glob("index/*.gz"))) == 1
