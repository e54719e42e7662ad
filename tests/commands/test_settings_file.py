"""`--settings FILE`, seen through what each command hands to its function."""

import re
import shlex
from pathlib import Path

import pytest

from tests.running import cli
from vqa_pipe.cli import main

PAGE = (Path(__file__).parents[2] / "docs/cli.md").read_text()


@pytest.fixture
def given(tmp_path, monkeypatch):
    """The values that a command gets, with this text in job/settings.toml."""
    (tmp_path / "job").mkdir()
    monkeypatch.chdir(tmp_path)
    seen = {}
    for command in main.commands.values():
        monkeypatch.setattr(command, "callback", seen.update)

    def run(text, line, encoding="utf-8"):
        Path("job/settings.toml").write_text(text, encoding=encoding)
        seen.clear()
        result = cli(*shlex.split(line.replace("FILE", "--settings job/settings.toml")))
        assert result.exit_code == (0 if seen else 2)
        return dict(seen) or result.stderr

    return run


def test_the_manuals_example(given):
    text = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]
    expected = {"sources": ("job/videos",), "store": "job/features.zarr", "preset": "light", "fps": 2}
    assert expected.items() <= given(text, "extract FILE").items()
    assert given(text, "FILE extract") == given(text, "extract FILE")
    expected = {"qa": "job/qa.csv", "out": "run-1", "batch_size": 32, "head_settings": {"hidden": "128"}}
    assert expected.items() <= given(text, "train FILE --out run-1").items()
    assert given(text, "status")["store"] == "features.zarr"


def test_the_command_line_wins(given):
    text = 'store = "a"\n[extract]\nstore = "b"\nsources = "x y"\nimages = true\nfps = 2'
    first, second = given(text, "extract FILE"), given(text, "extract z --fps 1 --no-images --store c FILE")
    assert [first[key] for key in ("store", "sources", "images", "fps")] == ["job/b", ("job/x y",), True, 2]
    assert [second[key] for key in ("store", "sources", "images", "fps")] == ["c", ("z",), False, 1]
    values = given(
        "[train.set]\nhidden = 8\nmax-frames = 2\nmask = true", "train qa --out r FILE --set hidden=9"
    )
    assert values["head_settings"] == {"hidden": "9", "max_frames": "2", "mask": "true"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_what_windows_writes(given, encoding):
    text = '[train]\r\nbatch_size = 3\r\nlearning-rate = 1\r\nstreams = ["frames", "motion"]'
    values = given(text, "train qa --out r FILE", encoding)
    assert (values["batch_size"], values["learning_rate"], values["streams"]) == (3, 1, ("frames", "motion"))


def test_only_what_is_a_relative_path_moves(given):
    for name in ("facts.csv", "rgb.pt"):
        Path("job", name).touch()
    text = """
        store = "s3://bucket/a//b"
        extract = { sources = ["/videos", "~/videos", "*.mp4"], motion = "i3d:rgb.pt", frames = "resnet18" }
        train = { exclude = "none", set = { knowledge = "facts.csv", reader = "some/model" } }
    """
    values = given(text, "extract FILE")
    assert values["sources"] == ("/videos", str(Path.home() / "videos"), "job/*.mp4")
    assert [values[key] for key in ("store", "motion", "frames")] == [
        "s3://bucket/a//b",
        "i3d:job/rgb.pt",
        "resnet18",
    ]
    values = given(text, "train qa --out r FILE")
    assert values["exclude"] == "none"
    assert values["head_settings"] == {"knowledge": "job/facts.csv", "reader": "some/model"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[train]\nepoch = 3", "[train] has no option epoch; the nearest is epochs"),
        ("[trian]\nepochs = 3", "no command [trian]; the nearest is train"),
        ('stor = "x"', "no option stor; the nearest is store"),
        ("fps = 2", "put fps under [extract]"),
        ("train = 3", "write [train]"),
        ('[train]\nepochs = "3"', "epochs: it takes a whole number, not '3'"),
        ("[train]\nepochs = 2.5", "a whole number"),
        ("[train]\nepochs = true", "a whole number"),
        ("[extract]\nimages = 1", "true or false"),
        ("[extract]\nshard = 1", "text in quotes"),
        ("store = []", "store: it takes text"),
        ('store = ""', "it is empty"),
        ('[extract]\npreset = "lite"', "preset: 'lite' is not one of"),
        ('[train]\nset = ["hidden"]', "is not KEY=VALUE"),
        ("[train.set]\nhidden = [1]", "set: it takes text, numbers"),
        ("[import]\nframe-size = [1]", "a list of 2"),
        ("[train]\nbatch-size = 1\nbatch_size = 2", "twice"),
        ("[extract]\npreset: light", "is not TOML: Expected '=' after a key in a key/value pair (at line 2"),
    ],
)
def test_a_slip_anywhere_names_the_file_and_the_key(given, text, message):
    error = given(text, "status FILE")
    assert error.startswith("Error: job/settings.toml") and message in error
