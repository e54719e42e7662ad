"""Time each export, on a made-up store and on one ten times as large.

python -m benchmarks.exports [--videos 100] [--rows 80] [--width 2048] [--regions 4]

Each figure is the CPU time and peak memory of one whole process.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import vqa_pipe
from benchmarks.made_up import write_store

EXPORTS = [
    "out --format npy",
    "out.h5",
    "out.tsv",
    "out.parquet --kind frames",
    "out.parquet --kind regions",
    "out.csv",
    "out --format vtt",
]


def prepare(store: Path, videos: int, **shape: int) -> None:
    write_store(store, videos, **shape)
    vqa_pipe.segment(store, method="windows", window=2)


def measure(arguments: str, store: Path) -> str:
    folder = Path(tempfile.mkdtemp(dir=store.parent))
    command = [sys.executable, "-m", "vqa_pipe", "export", *arguments.split(), "--store", str(store)]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    written = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    shutil.rmtree(folder)
    seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000
    return f"{seconds:.1f} s, {peak:.0f} MB; {written / 1e6:,.1f} MB out"


def main(folder: Path, videos: int, **shape: int) -> None:
    stores = {count: folder / f"{count}.zarr" for count in (videos, 10 * videos)}
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at its parent's
        for count, store in stores.items():
            apart.submit(prepare, store, count, **shape).result()
    print(f"| Export | {' | '.join(f'{count:,} videos' for count in stores)} |\n|---|---|---|")
    for arguments in EXPORTS:
        print(
            f"| `{arguments}` | {' | '.join(measure(arguments, store) for store in stores.values())} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"videos": 100, "rows": 80, "width": 2048, "regions": 4}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
