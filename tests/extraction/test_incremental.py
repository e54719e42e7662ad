import re
import shutil

import numpy as np
import pytest

import vqa_pipe
from tests.media import write_video
from tests.running import FRAMES, assert_same, cli, contents, flags, snapshot, write_corpus
from vqa_pipe.errors import MissingStreamError


def extract(sources, store, **options):
    return vqa_pipe.extract(sources, store, **FRAMES | options)


def test_a_rerun_changes_nothing_and_new_videos_cost_only_themselves(videos, store):
    extract(videos, store)
    before = snapshot(store)
    assert extract(videos, store).already_done == 3
    assert snapshot(store) == before
    result = extract(write_corpus(videos, 2, first=3), store)
    assert (result.done, result.already_done, result.planned) == (2, 3, {"new": 2})


def test_another_recipe_is_refused_and_can_live_under_another_name(videos, store):
    extract(videos, store)
    before = snapshot(store / "frames")
    for change, difference in [
        ({"fps": 2}, "fps is 4.0, not 2.0"),
        ({"frames": "resnet50"}, 'model is "timm/resnet18.a1_in1k", not "timm/resnet50.a1_in1k"'),
    ]:
        result = cli("extract", videos, "--store", store, *flags(FRAMES | change))
        assert result.exit_code == 2 and difference in result.stderr and "--frames-as" in result.stderr

    assert extract(videos, store, fps=2, frames_as="slow").planned == {"lacking a stream": 3}
    assert snapshot(store / "frames") == before
    assert len(vqa_pipe.open_store(store)["000"].frames) == 4
    assert len(vqa_pipe.open_store(store, frames="slow")["000"].frames) == 2


def test_another_precision_joins_the_same_stream(videos, store):
    extract(videos / "000.mp4", store)
    assert extract(videos, store, precision="fp32").done == 2
    made_with = vqa_pipe.status(store)["streams"]["frames"]["made_with"]
    assert {each["engine"] for each in made_with} == {"openvino", "torch"}


def test_a_changed_source_is_recomputed_and_its_events_go_with_it(videos, store):
    extract(videos, store)
    vqa_pipe.segment(store)
    write_video(videos / "001.mp4", seconds=3, seed=7)
    assert extract(videos, store).planned == {"changed": 1}
    changed = vqa_pipe.open_store(store)["001"]
    assert len(changed.frames) == 12
    with pytest.raises(MissingStreamError, match="vqa-pipe segment"):
        _ = changed.events
    result = vqa_pipe.segment(store)
    assert (result.done, result.already_done) == (1, 2)
    assert vqa_pipe.open_store(store)["001"].events[-1, 1] == 3


def test_another_span_of_the_same_file_is_a_change(videos, store):
    for end, rows in [(0.5, 2), (1, 4)]:
        (videos / "clips.csv").write_text(f"path,video_id,start,end\n000.mp4,clip,0,{end}\n")
        extract(videos / "clips.csv", store)
        assert len(vqa_pipe.open_store(store)["clip"].frames) == rows


def test_a_source_that_turns_bad_has_no_rows_until_it_is_restored(videos, store):
    extract(videos, store)
    expected, good = contents(store), (videos / "001.mp4").read_bytes()
    (videos / "001.mp4").write_text("overwritten")
    assert list(extract(videos, store).failed) == ["001"]
    assert "001" not in vqa_pipe.open_store(store)
    (videos / "001.mp4").write_bytes(good)
    assert extract(videos, store).already_done == 3
    assert_same(contents(store), expected)
    assert vqa_pipe.status(store)["videos"] == {"done": 3, "failed": 0}


def test_failed_videos_are_retried_and_stored_rows_outlive_their_source(videos, store):
    (videos / "list.txt").write_text("000.mp4\n003.mp4\n")
    assert extract(videos / "list.txt", store).failed["003"].startswith("missing")
    write_corpus(videos, 1, first=3)
    (videos / "000.mp4").unlink()
    result = extract(videos / "list.txt", store)
    assert (result.planned, result.already_done, result.failed) == ({"failed before": 1}, 1, {})
    assert vqa_pipe.status(store)["videos"] == {"done": 2, "failed": 0}


def test_a_moved_corpus_is_not_recomputed(videos, store, tmp_path):
    extract(videos, store)
    vqa_pipe.segment(store)
    expected = contents(store)
    moved = shutil.copytree(videos, tmp_path / "moved", copy_function=shutil.copy)
    shutil.rmtree(videos)
    assert extract(moved, store).already_done == 3
    vqa_pipe.collect_garbage(store)
    assert_same(contents(store), expected)
    assert vqa_pipe.open_store(store)["000"].path == str(moved / "000.mp4")
    write_video(moved / "000.mp4", seed=5)
    assert extract(moved, store).planned == {"changed": 1}


def test_a_second_delivery_never_silently_replaces_the_first(videos, store, tmp_path):
    extract(videos, store)
    first, before = vqa_pipe.open_store(store)["001"].frames, snapshot(store)
    second = write_video(tmp_path / "second/001.mp4", seconds=1, seed=50).parent
    result = cli("extract", second, "--store", store, *flags(FRAMES))
    assert result.exit_code == 2
    assert all(
        str(part) in result.stderr for part in (videos / "001.mp4", second, "--id-prefix", "--replace")
    )
    assert snapshot(store) == before

    extract(second, store, id_prefix="second/")
    np.testing.assert_array_equal(vqa_pipe.open_store(store)["001"].frames, first)
    extract(second, store, replace=True)
    stored = vqa_pipe.open_store(store)
    np.testing.assert_array_equal(stored["001"].frames, stored["second/001"].frames)


def test_a_dry_run_and_a_pilot_report_and_write_nothing(tmp_path, store):
    videos = write_corpus(tmp_path / "videos", 12)
    dry = cli("extract", videos, "--store", store, *flags(FRAMES), "--dry-run")
    assert dry.stdout == "Would extract 12 videos (12 new); 0 already done, 0 failed\n"
    pilot = cli("extract", videos, "--store", store, *flags(FRAMES), "--pilot", 3)
    assert "Pilot on 3 of 12 files" in pilot.stdout
    assert re.search(
        r"video +12 s\n +store +49\.9 kB\n.*\n +bottleneck +(frames|decoding|writing) ", pilot.stdout
    )
    assert float(re.search(r"frames +mean cosine (\S+) with fp32", pilot.stdout)[1]) > 0.99
    assert not store.exists()


def test_segmentations_coexist_and_the_latest_is_the_default(videos, store):
    extract(videos, store)
    counts = []
    for window in (0.25, 0.5, 0.25):
        result = vqa_pipe.segment(store, method="windows", window=window)
        counts.append((result.done, len(vqa_pipe.open_store(store)["000"].events)))
    assert counts == [(3, 4), (3, 2), (0, 4)]
    vqa_pipe.segment(store, method="windows", window=0.5)
    assert len(vqa_pipe.open_store(store, events=result.stream)["000"].events) == 4


@pytest.mark.parametrize(
    "option",
    ["--fps=0", "--fps=nan", "--shard=3/2", "--shard=x", "--workers=0", "--frames=none", "--frames-as=../x"],
)
def test_bad_options_are_bad_usage(videos, store, option):
    result = cli("extract", videos, "--store", store, *flags(FRAMES), option)
    assert result.exit_code == 2 and result.stderr.startswith("Error: ")
    assert not store.exists()
