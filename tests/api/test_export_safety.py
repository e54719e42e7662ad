import subprocess
import sys
import tracemalloc

import pytest

import vqa_pipe
from benchmarks.made_up import write_store as write_large_store
from tests.api.stores import damage, write_store
from tests.running import COMMAND, cli, snapshot
from vqa_pipe.errors import DamagedStoreError, UsageError
from vqa_pipe.pipeline.exporting import parquet, tsv
from vqa_pipe.pipeline.store import columns

OUTS = {
    "npy": "out",
    "hdf5": "out.h5",
    "tsv": "out.tsv",
    "parquet": "out.parquet",
    "csv": "out.csv",
    "vtt": "out",
}


@pytest.mark.parametrize("format", OUTS)
def test_an_export_is_replaced_only_on_request_and_wholly(store, tmp_path, format):
    out = tmp_path / OUTS[format]
    vqa_pipe.export(out, store, format=format)
    before = snapshot(tmp_path)
    with pytest.raises(UsageError, match="--overwrite"):
        vqa_pipe.export(out, store, format=format)

    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vqa_pipe.export(out, store, format=format, overwrite=True, on_progress=interrupt)
    assert snapshot(tmp_path) == before and list(tmp_path.iterdir()) == [out]
    vqa_pipe.export(out, store, format=format, video_ids=["007"], overwrite=True)
    assert not any("kitchen" in path.name or b"kitchen" in data for path, data in snapshot(tmp_path).items())
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("mine", ["notes.txt", "i3d/mine_rgb.npy"])
def test_a_folder_with_the_users_files_is_never_replaced(store, tmp_path, mine):
    vqa_pipe.export(tmp_path, store, format="npy")  # it was empty
    (tmp_path / mine).write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(UsageError, match="which no export wrote"):
        vqa_pipe.export(tmp_path, store, format="npy", overwrite=True)
    assert snapshot(tmp_path) == before


def test_a_file_that_appears_meanwhile_is_kept(store, tmp_path):
    out = tmp_path / "out.csv"
    with pytest.raises(UsageError, match="exists"):
        vqa_pipe.export(out, store, on_progress=lambda _: out.write_text("mine"))
    assert snapshot(tmp_path) == {out: b"mine"}


@pytest.mark.parametrize("format", ["npy", "hdf5", "tsv", "parquet"])
def test_a_damaged_store_exports_nothing(copied, tmp_path, format):
    damage(copied, "frames", "zeroed")
    damage(copied, "regions", "missing")
    with pytest.raises(DamagedStoreError):
        vqa_pipe.export(tmp_path / OUTS[format], copied, format=format)
    assert list(tmp_path.iterdir()) == [copied]


@pytest.mark.parametrize("format", OUTS)
def test_a_write_that_fails_is_one_line_and_leaves_nothing(location, tmp_path, format):
    def limit_files():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (300 if format != "hdf5" else 30_000,) * 2)

    arguments = ["export", tmp_path / OUTS[format], "--format", format, "--store", location]
    result = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, preexec_fn=limit_files)
    assert result.returncode == 1 and not list(tmp_path.iterdir())
    assert result.stderr.startswith("Error: cannot write") and result.stderr.count("\n") == 1, result.stderr


@pytest.mark.parametrize("format", ["npy", "hdf5", "tsv", "parquet"])
def test_a_long_video_is_never_in_memory_whole(tmp_path, monkeypatch, format):
    write_large_store(tmp_path / "store", 1, rows=4000, width=2048, regions=1)  # 16 MB a stream
    for module in (columns, tsv):
        monkeypatch.setattr(module, "BLOCK_VALUES", 2**16)
    monkeypatch.setattr(parquet, "GROUP_BYTES", 2**19)
    vqa_pipe.export(tmp_path / OUTS[format], tmp_path / "store", format=format)  # imports take memory too
    tracemalloc.start()
    vqa_pipe.export(tmp_path / OUTS[format], tmp_path / "store", format=format, overwrite=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("out", 2, "add --format npy"),
        ("out.npy", 2, "npy is a folder"),
        ("out.csv --format tsv", 2, "named like csv"),
        ("s3://corpus/out.h5", 2, "local disk"),
        (". --format npy", 2, "a folder of its own"),
        ("mine --format npy --overwrite", 2, "is not a folder"),
        ("mine/out.h5", 1, "cannot write"),
        ("features.zarr --format npy --overwrite", 2, "inside the store"),
        ("features.zarr/out.h5", 2, "inside the store"),
        ("out --format npy --kind regions", 2, "for regions, use hdf5 or tsv or parquet"),
        ("out.parquet --kind frames --kind motion", 2, "holds one kind"),
        ("out.h5 --frame-size 4 4", 2, "goes with the tsv format"),
        ("out.h5 --video kitchen.mp4", 2, "has no video 'kitchen.mp4'"),
        ("out.h5 --frames other", 2, "no frames stream named 'other'"),
        ("out.h5 --kind motion", 1, "has no motion; run `vqa-pipe extract --motion"),
        ("out.csv", 1, "run `vqa-pipe segment`"),
    ],
)
def test_mistakes_say_what_to_do(tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    write_store("features.zarr", {"kitchen": 1.0}, ["frames"], segment=False)
    (tmp_path / "mine").write_text("mine")
    before = snapshot(tmp_path)
    result = cli("export", *arguments.split())
    assert (result.exit_code, snapshot(tmp_path)) == (status, before) and message in result.stderr


@pytest.mark.parametrize(("out", "library"), [("out.h5", "h5py"), ("out.parquet", "pyarrow")])
def test_a_missing_extra_is_named(store, tmp_path, monkeypatch, out, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(UsageError, match=f"pip install {library}"):
        vqa_pipe.export(tmp_path / out, store)
