import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import vqa_pipe
from tests.running import cli
from tests.store.parts import add, frames, open_writer, write_part
from vqa_pipe.pipeline.store import arrays, part, upkeep
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.folder import LocalFolder
from vqa_pipe.pipeline.store.index import Index, write_bundle
from vqa_pipe.pipeline.store.nodes import find_store


def values(store):
    return {video_id: video.frames[0, 0] for video_id, video in vqa_pipe.open_store(store).items()}


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 16)
    monkeypatch.setattr(arrays, "CHUNKS_PER_SHARD", 2)


def test_writers_and_gc_at_once_lose_nothing(tmp_path):
    def work(number):
        write_part(tmp_path, {str(number): frames(number)})
        vqa_pipe.collect_garbage(tmp_path)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(24)))
    assert values(tmp_path) == {str(number): number for number in range(24)}
    assert not vqa_pipe.verify(tmp_path).damaged


def test_of_two_recipes_for_a_new_stream_only_the_first_commits(tmp_path):
    with open_writer(tmp_path, model="one") as one, open_writer(tmp_path, model="other") as other:
        add(one, "a", frames(1))
        add(other, "b", frames(2))
        one.commit()
        with pytest.raises(vqa_pipe.VqaPipeError, match="different recipe"):
            other.commit()
    assert values(tmp_path) == {"a": 1}
    assert len(list((tmp_path / "frames").glob("*-*"))) == 1


def test_a_later_run_wins_even_if_its_clock_is_behind(tmp_path, monkeypatch):
    write_part(tmp_path, {"a": frames(1)})
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    write_part(tmp_path, {"a": frames(2)}, "second")
    assert values(tmp_path) == {"a": 2}


def test_streams_of_different_content_are_never_joined(tmp_path):
    write_part(tmp_path, {"a": frames(1)}, stream="other")
    write_part(tmp_path, {"a": frames(2)}, "second")
    assert "a" not in vqa_pipe.open_store(tmp_path, frames="other")


def test_dying_at_any_write_leaves_the_old_rows_or_the_new(tmp_path, monkeypatch, small_shards):
    class Death(BaseException):
        pass

    def mortal(operation, lives):
        def call(*arguments):
            if next(lives) <= 0:
                raise Death
            operation(*arguments)

        return call

    seen = []
    for allowed in count():
        store = tmp_path / str(allowed)
        write_part(store, {"a": frames(1), "b": frames(1)})
        with monkeypatch.context() as patch:
            lives = count(allowed, -1)
            for name in ("write", "create", "remove"):
                patch.setattr(LocalFolder, name, mortal(getattr(LocalFolder, name), lives))
            try:
                write_part(store, {"a": frames(2), "b": frames(2)}, "second")
                vqa_pipe.collect_garbage(store)
                break
            except Death:
                pass
        seen.append(tuple(values(store).values()))
        assert not vqa_pipe.verify(store).damaged
    assert set(seen) == {(1, 1), (2, 2)}
    assert seen == sorted(seen)


def test_a_full_disk_is_named_and_leaves_a_valid_store(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_part(tmp_path, {"a": frames(1)})
    before = set(tmp_path.rglob("*"))
    with monkeypatch.context() as patch, pytest.raises(vqa_pipe.VqaPipeError, match="disk is full"):
        patch.setattr(os, "fsync", no_space)
        write_part(tmp_path, {"b": frames(2)})
    assert values(tmp_path) == {"a": 1}
    assert set(tmp_path.rglob("*")) == before


def test_gc_removes_only_parts_whose_every_row_is_superseded(tmp_path):
    write_part(tmp_path, {"a": frames(1)})
    write_part(tmp_path, {"a": frames(2), "b": frames(2)}, "second")
    write_part(tmp_path, {"a": frames(3)}, "third")
    assert "Would remove 1 superseded" in cli("gc", "--store", tmp_path, "--dry-run").stdout
    assert "Removed 1 superseded" in cli("gc", "--store", tmp_path).stdout
    assert len(list((tmp_path / "frames").glob("*-*"))) == 2
    assert values(tmp_path) == {"a": 3, "b": 2}


def test_gc_spares_a_live_writer_and_clears_up_after_a_dead_one(tmp_path):
    script = (
        "import sys; from tests.store.parts import *\n"
        "add(open_writer(sys.argv[1]), 'a', frames(1, rows=3000, width=2048)); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as writer:
        writer.stdout.readline()
        assert not vqa_pipe.collect_garbage(tmp_path).abandoned
        writer.kill()
    result = cli("verify", "--store", tmp_path)
    assert result.exit_code == 0 and "1 abandoned part" in result.stdout
    assert vqa_pipe.collect_garbage(tmp_path).bytes > 8e6
    assert not list((tmp_path / "frames").iterdir())


def test_a_writer_on_another_machine_is_spared_for_a_day(tmp_path, monkeypatch, small_shards):
    with monkeypatch.context() as patch:
        patch.setattr(part, "this_machine", lambda: "00000000")
        writer = open_writer(tmp_path)
    add(writer, "a", frames(1))
    assert not vqa_pipe.collect_garbage(tmp_path).abandoned

    long_ago = time.time() - upkeep.SILENT_SECONDS - 1
    for path in (tmp_path / "frames").rglob("*"):
        os.utime(path, (long_ago, long_ago))
    assert vqa_pipe.collect_garbage(tmp_path).abandoned
    with pytest.raises(vqa_pipe.VqaPipeError, match="deleted while it was being written"):
        writer.commit()


def test_a_job_that_planned_earlier_does_not_take_a_stream_from_one_that_committed(tmp_path):
    stale = Index(find_store(tmp_path, may_be_new=True))
    write_part(tmp_path, {"a": frames(1)})
    upkeep.prepare(stale, Findings([], {}), ["frames"])
    with pytest.raises(vqa_pipe.VqaPipeError, match="different recipe"):
        write_part(tmp_path, {"b": frames(2)}, model="other")


def test_jobs_that_finish_together_leave_one_bundle_and_keep_a_later_mark(tmp_path):
    for name in "abc":
        write_part(tmp_path, {name: frames(1)})
    views = [Index(find_store(tmp_path)) for _ in range(4)]
    write_bundle(views[0].folder, {views[0].parts[0]: ""})  # as `verify` marks damage
    for index in views:
        upkeep._rewrite_index(index, without=[])
    merged = Index(find_store(tmp_path))
    assert len(merged.bundles) == 2 and merged.seals[merged.parts[0].key] == ""
