import configparser
import re
import sys
from pathlib import Path

import pytest

import vqa_pipe
from vqa_pipe.errors import UsageError
from vqa_pipe.extras import EXTRAS, missing_extras, require
from vqa_pipe.heads.layers.sentences import SentenceEncoder


def test_each_extra_installs_its_library():
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[1] / "setup.cfg")
    for extra, library in EXTRAS.items():
        assert re.search(rf"^{library}\b", setup["options.extras_require"][extra], re.MULTILINE)


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    assert missing_extras()["s3"] == "s3fs"
    with pytest.raises(UsageError, match=r"needs s3fs: pip install s3fs \(vqa-pipe's `s3` extra\)"):
        vqa_pipe.open_store("s3://corpus/features.zarr")


def test_a_broken_library_says_why(monkeypatch, tmp_path):
    (tmp_path / "h5py.py").write_text("raise ImportError('libhdf5 is too old')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "h5py", raising=False)
    with pytest.raises(UsageError, match=r"writing needs h5py, which fails to load \(libhdf5 is too old\)"):
        require("h5py", "writing")


@pytest.mark.parametrize(
    ("extra", "call"),
    [
        ("cluster", lambda: vqa_pipe.extract("videos", scheduler="tcp://127.0.0.1:9")),
        ("cluster", lambda: vqa_pipe.segment(scheduler="tcp://127.0.0.1:9")),
        ("text", lambda: SentenceEncoder("sentence-transformers/all-MiniLM-L6-v2", "cpu")),
    ],
)
def test_the_heavy_parts_are_extras(extra, call, monkeypatch):
    monkeypatch.setitem(sys.modules, EXTRAS[extra], None)
    with pytest.raises(UsageError, match=f"pip install {EXTRAS[extra]} .*`{extra}` extra"):
        call()
