"""Ordinary slips, each of which must end in a line that says what to do."""

import shlex
from pathlib import Path

import pytest

from tests.running import cli, snapshot, start
from vqa_pipe.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("qa.csv", "clip.mp4", "run/run.json", "features.zarr/zarr.json"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("video_id,question,answer\né,what?,中\n", encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("extrct videos", "did you mean `vqa-pipe extract`?"),
        ("predict", "did you mean `vqa-pipe ask`?"),
        ("clip.mp4", "choose from extract, import"),
        ("--store x status", "after the command's name: vqa-pipe status --store"),
        ("extract", "For example: vqa-pipe extract videos/"),
        ("extract clip.mp4 --presets light", "--preset"),
        ("extract clip.mp4 --out new.zarr", "--store"),
        ("extract clip.mp4 new.zarr", "write --store new.zarr"),
        ("extract clip.mp4 -preset light", "two plain dashes"),
        ("extract clip.mp4 \u2014preset light", "two plain dashes"),
        ("extract clip.mp4 --store ''", "is a shell variable not set?"),
        ("extract clip.mp4 --weights absent", "`vqa-pipe fetch DIR` makes one"),
        ("status features.zarr", "write --store features.zarr"),
        ("export features.zarr out.h5", "write --store features.zarr"),
        ("segment --save clip.mp4", "needs a local .csv file"),
        ("segment --window 2", "--method windows"),
        ("stats clip.mp4", "is a video or a picture; the questions go in a table"),
        ("stats qa.csv --format csv", "leave it out"),
        ("stats qa.csv --format ava", "action tubes"),
        ("train features.zarr --out new", "is a store, which goes after --store"),
        ("train qa.csv new", "For example: vqa-pipe train qa.csv --out run"),
        ("train qa.csv --out new --lr 0.1", "--learning-rate"),
        ("train qa.csv --out new --head tesa", "did you mean 'tsea'?"),
        ("train qa.csv --out memory://new", "must be on this machine"),
        ("compare qa.csv --out new --head tsea,timeline", "one at a time"),
        ("compare qa.csv --out new --head tsea:hiden=3", "the nearest is hidden"),
        ("compare qa.csv --out new --head tsea:seed=3", "use --seed"),
        ("evaluate run --run qa.csv", "is a run, which goes after --run"),
        ("ask run kitchen where is this", "did not expect is this; put quotes around"),
        ("fetch light", "--preset light"),
        ("fetch qa.csv", "not a writable folder"),
        ("status --settings absent.toml", "cannot read the settings file absent.toml"),
        ("doctor --device gpu", "--device must be auto, cpu, cuda"),
    ],
)
def test_a_slip_gets_advice_and_changes_nothing(folder, line, advice):
    before, result = snapshot(folder), cli(*shlex.split(line))
    last = result.stderr.splitlines()[-1]
    assert result.exit_code == 2 and last.startswith("Error: ") and advice in last
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (PermissionError(13, "Permission denied", "a/b"), "a/b: Permission denied"),
        (MemoryError(), "--workers"),
    ],
)
def test_what_the_system_refuses_is_no_traceback(monkeypatch, error, message):
    def refuse(**_):
        raise error

    monkeypatch.setattr(main.commands["gc"], "callback", refuse)
    result = cli("gc")
    assert result.exit_code == 1 and message in result.stderr


def test_letters_that_the_locale_lacks_are_escaped(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    out, err = start("stats", Path("qa.csv").absolute()).communicate()
    assert r"\u4e2d" in out and not err
