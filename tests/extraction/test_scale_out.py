import gzip
import os
import shutil
import signal
import time
from typing import NamedTuple

import psutil
import pytest

import vqa_pipe
from tests.running import FRAMES, assert_same, cli, contents, flags, start, wait_until, write_corpus
from tests.servers import ACCESS_KEY, SECRET_KEY, dask_cluster, free_ports, s3_server
from vqa_pipe.pipeline.running.backlog import Backlog
from vqa_pipe.pipeline.running.cluster import run_on_cluster
from vqa_pipe.pipeline.running.task import Tally
from vqa_pipe.pipeline.store.folder import open_folder
from vqa_pipe.pipeline.store.nodes import restore_root

VIDEOS = 12


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Videos, and what a local run makes of them."""
    folder = tmp_path_factory.mktemp("corpus")
    videos = write_corpus(folder / "videos", VIDEOS, seconds=6)
    vqa_pipe.extract(videos, folder / "store", **FRAMES)
    vqa_pipe.segment(folder / "store")
    return videos, contents(folder / "store")


@pytest.fixture(scope="module")
def s3(tmp_path_factory, corpus):
    with s3_server(tmp_path_factory.mktemp("s3")) as filesystem:
        filesystem.put(f"{corpus[0]}/", "corpus/videos/", recursive=True)
        yield filesystem


def test_a_cluster_that_loses_a_worker_writes_to_s3_what_a_local_run_does(corpus, s3, tmp_path):
    store = "s3://corpus/cluster.zarr"
    with dask_cluster(tmp_path, workers=2) as (address, workers):
        process = start(
            "extract", "s3://corpus/videos", "--store", store, "--scheduler", address, *flags(FRAMES)
        )
        wait_until(psutil.Process(workers[0].pid).children)  # it has a task, and has started its decoder
        workers[0].kill()
        stdout, stderr = process.communicate()
        assert process.returncode == 0, stderr
        assert f"Extracted {VIDEOS} videos" in stdout and "The workers ran on cpu" in stderr
        assert cli("segment", "--store", store, "--scheduler", address).exit_code == 0
    assert_same(contents(store), corpus[1])
    assert cli("verify", "--store", store).exit_code == 0

    stored = s3.cat("corpus/cluster.zarr", recursive=True)
    texts = [gzip.decompress(content) if key.endswith(".gz") else content for key, content in stored.items()]
    texts += [stderr.encode(), *(log.read_bytes() for log in tmp_path.glob("*.log"))]
    assert not any(key.encode() in text for key in (ACCESS_KEY, SECRET_KEY) for text in texts)


@pytest.mark.parametrize("remote", [False, True])
def test_two_shards_at_once_share_one_store(corpus, tmp_path, request, remote):
    store = request.getfixturevalue("s3") and "s3://corpus/shards.zarr" if remote else tmp_path / "store"
    jobs = [
        start("extract", corpus[0], "--store", store, "--shard", f"{i}/2", *flags(FRAMES)) for i in (1, 2)
    ]
    shares = [int(job.communicate()[0].split()[1]) for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0] and sum(shares) == VIDEOS and all(shares)
    assert sum(vqa_pipe.segment(store, shard=f"{i}/2").done for i in (0, 1)) == VIDEOS
    assert_same(contents(store), corpus[1])


def test_a_store_on_s3_is_repaired_and_collected(corpus, s3):
    store, video = "s3://corpus/mended.zarr", "s3://corpus/videos/000.mp4"
    vqa_pipe.extract(video, store, **FRAMES)
    expected = contents(store)
    assert vqa_pipe.extract(corpus[0] / "000.mp4", store, **FRAMES).already_done == 1  # moved
    s3.invalidate_cache()
    s3.rm(s3.glob("corpus/mended.zarr/frames/*/features/c.*"))
    assert list(vqa_pipe.verify(store).damaged.values()) == [["000"]]
    assert vqa_pipe.extract(video, store, **FRAMES).planned == {"damaged": 1}
    assert len(vqa_pipe.collect_garbage(store).superseded) == 1  # the note of the move
    assert_same(contents(store), expected)


def test_a_signed_url_leaves_its_signature_out_of_the_store(s3, store):
    url = s3.url("corpus/videos/000.mp4")
    assert ACCESS_KEY in url
    result = cli("extract", url, "--store", store, *flags(FRAMES))
    assert result.exit_code == 0, result.stderr
    assert vqa_pipe.open_store(store)["000"].path == url.partition("?")[0]
    assert not any(ACCESS_KEY in path.read_text() for path in store.rglob("zarr.json"))


def test_wrong_credentials_give_a_short_error(s3):
    process = start(
        "status", "--store", "s3://corpus/any.zarr", env={**os.environ, "AWS_SECRET_ACCESS_KEY": "oops"}
    )
    _, stderr = process.communicate()
    assert process.returncode == 1 and stderr.count("\n") == 1
    assert "s3://corpus/any.zarr" in stderr and "oops" not in stderr


def test_an_absent_scheduler_gives_a_short_error(videos, store, monkeypatch):
    monkeypatch.setattr("vqa_pipe.pipeline.running.cluster.CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    result = cli("extract", videos, "--store", store, "--scheduler", address, *flags(FRAMES))
    assert result.exit_code == 1 and f"cannot reach a dask scheduler at {address}" in result.stderr


class Job(NamedTuple):
    video_ids: list
    size: float


class DeadlyTask:
    def __init__(self, store):
        self.folder = open_folder(store)
        restore_root(self.folder)

    def __call__(self, jobs, turn):
        for job in turn.share_of(jobs, lambda: 0):
            time.sleep(0.5)  # so that its neighbour is under way too
            if job.video_ids == ["poison"]:
                os.kill(os.getpid(), signal.SIGKILL)
        return Tally(done=turn.taken)

    def give_up(self, job):
        return Tally(failed={job.video_ids[0]: "deadly"})


def test_a_job_that_kills_every_worker_fails_alone(tmp_path, store, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    backlog = Backlog([Job([name], 1) for name in ["poison", "innocent"]], None)
    with dask_cluster(tmp_path, workers=1, threads=2, restarting=True) as (address, _):
        run_on_cluster(DeadlyTask(store), backlog, address, lambda threads: threads)
        assert (backlog.tally.done, backlog.tally.failed) == (1, {"poison": "deadly"})

        unshared = DeadlyTask(tmp_path / "unshared")
        shutil.rmtree(tmp_path / "unshared")
        with pytest.raises(vqa_pipe.VqaPipeError, match="does not see the store"):
            run_on_cluster(unshared, Backlog([Job(["a"], 1)], None), address, lambda threads: threads)
