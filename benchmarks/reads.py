"""Time shuffled training reads: whole videos' frame features in random order, from the page cache.

python -m benchmarks.reads [--videos 1000] [--rounds 9]

Every reader gives float32, as a model takes it. Readers take turns, and each round opens the data again.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import zarr

import vqa_pipe
from benchmarks.made_up import write_store

Read = Callable[[str], np.ndarray]


def write_groups(store: Path, path: Path, compressors: str | None) -> None:
    """A group for each video, with its array in one chunk, which is the quickest to read whole."""
    root = zarr.create_group(path)
    for video_id, video in vqa_pipe.open_store(store).items():
        values = video.frames.astype(np.float16)
        root.create_group(video_id).create_array(
            "frames", data=values, chunks=values.shape, compressors=compressors
        )


def open_ours(path: Path) -> Read:
    store = vqa_pipe.open_store(path)
    return lambda video_id: store[video_id].frames


def open_groups(path: Path) -> Read:
    root = zarr.open_group(path, mode="r")
    return lambda video_id: root[f"{video_id}/frames"][:].astype(np.float32)


def one_round(opener: Callable[[], Read], ids: list[str]) -> tuple[float, float]:
    """Videos a second, by the clock and by CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    read = opener()
    for video_id in ids:
        read(video_id)
    return len(ids) / (time.perf_counter() - wall), len(ids) / (time.process_time() - cpu)


def main(folder: Path, videos: int, rounds: int) -> None:
    ids = write_store(folder / "ours", videos, rows=80, width=2048)
    write_groups(folder / "ours", folder / "zstd", "auto")
    write_groups(folder / "ours", folder / "raw", None)
    openers = {
        "vqa-pipe": partial(open_ours, folder / "ours"),
        "A group per video, zarr's default zstd": partial(open_groups, folder / "zstd"),
        "A group per video, uncompressed": partial(open_groups, folder / "raw"),
    }
    first, *others = (opener()(ids[-1]) for opener in openers.values())
    assert all(np.array_equal(first, other) for other in others)

    rng = np.random.default_rng(0)
    rates: dict[str, list[tuple[float, float]]] = {name: [] for name in openers}
    for _ in range(rounds):
        shuffled = rng.permutation(ids).tolist()
        for name in rng.permutation(list(openers)):
            rates[name].append(one_round(openers[name], shuffled))

    print(f"{videos:,} videos of 80 x 2048 float16, zarr {zarr.__version__}, medians of {rounds} rounds\n")
    print("| Reader | Videos a second | vqa-pipe's lead | By CPU time | Lead |\n|---|---|---|---|---|")
    our_wall, our_cpu = map(statistics.median, zip(*rates["vqa-pipe"], strict=True))
    for name, found in rates.items():
        walls, cpus = zip(*found, strict=True)
        wall, cpu = statistics.median(walls), statistics.median(cpus)
        print(
            f"| {name} | {wall:,.0f} ({min(walls):,.0f} to {max(walls):,.0f}) | {our_wall / wall:.1f}x "
            f"| {cpu:,.0f} | {our_cpu / cpu:.1f}x |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=9)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
