"""`train` and `compare` on a real store, as commands and from Python."""

import json
import re
import signal
import subprocess
import sys
from dataclasses import fields
from statistics import fmean, stdev
from typing import get_type_hints

import numpy as np
import pytest

import vqa_pipe
from tests.heads.synthetic import THINGS, contents, features_of, split_of
from tests.running import cli, start, wait_until
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.pipeline.qa.options import TrainOptions

BRIEF = ["--epochs", 2, "--learning-rate", 0.01, "--set", "hidden=16", "--set", "min_steps=8"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A folder with a store of 20 pictures, and two tables about them: one with splits and one without."""
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    (folder / "pictures").mkdir()
    rows = []
    for n in range(20):
        arrays = {"x": features_of([n % 4], rng), "bbox": [[2.0, 2, 8, 8]], "image_w": 10, "image_h": 10}
        np.savez(folder / "pictures" / f"v{n}.npz", **arrays)
        rows.append([f"v{n},What is it?,{THINGS[n % 4]},thing", split_of(n)])
        rows.append([f"v{n},Is it a picture?,yes,easy", split_of(n)])
    vqa_pipe.import_features(folder / "pictures", folder / "store", model="made-up")
    vqa_pipe.segment(folder / "store", method="windows")
    header = ["video_id,question,answer,type", "split"]
    (folder / "qa.csv").write_text("\n".join(",".join(row) for row in [header, *rows]))
    (folder / "unsplit.csv").write_text("\n".join(row[0] for row in [header, *rows]))
    return folder


def compare(corpus, out, *arguments, table="qa.csv"):
    return cli("compare", corpus / table, "--store", corpus / "store", "--out", out, *BRIEF, *arguments)


def test_compare_sums_up_seeds_beside_the_blind_baseline_and_reuses_runs(corpus, tmp_path):
    arguments = ["--head", "tsea:multi_step=false,epochs=3", "--seeds", 2, "--seed", 5]
    result = json.loads(compare(corpus, tmp_path, *arguments, "--json").stdout)
    blind, tsea = result["heads"]
    assert (result["split"], result["seeds"]) == ("test", [5, 6])
    assert (blind["head"], tsea["head"]) == ("question-only", "tsea:epochs=3,multi_step=false")
    assert blind["by_type"]["thing"]["score"] <= 25 < tsea["by_type"]["thing"]["score"]
    scores = [
        vqa_pipe.evaluate(corpus / "qa.csv", corpus / "store", run=each["run"])["score"]
        for each in tsea["runs"]
    ]
    assert (tsea["score"], tsea["spread"]) == (fmean(scores), stdev(scores))

    again = compare(corpus, tmp_path, *arguments)
    assert "Epoch" not in again.stderr
    assert again.stdout.splitlines()[1].split() == ["head", "all", "easy", "thing"]
    assert f"{tsea['score']:.1f} ± {tsea['spread']:.1f}" in again.stdout.splitlines()[3]
    changed = compare(corpus, tmp_path, *arguments, "--patience", 1)
    assert changed.exit_code == 2
    assert "patience 8, not 1" in changed.stderr


def test_a_table_without_splits_is_compared_on_held_out_recordings(corpus, tmp_path):
    result = compare(corpus, tmp_path, "--head", "timeline", "--seeds", 1, table="unsplit.csv")
    assert "validation split, which also chose the epoch: 1 seed" in result.stdout
    runs = [json.loads(path.read_text()) for path in tmp_path.glob("*/seed-0/run.json")]
    assert runs[0]["videos"] == runs[1]["videos"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--head", "tsea", "--head", "oracle"], "unknown head"),
        (["--head", "tsea:events"], "NAME:key=value"),
        (["--head", "stage:focal=false"], "no such setting"),
        (["--head", "tsea:epochs=many"], "whole number"),
        (["--set", "depth=2"], "none of these heads"),
        (["--seeds", 0], "at least 1"),
        (["--split", "train"], "test or val"),
        (["--read", "audio=x"], "--read takes"),
    ],
)
def test_slips_are_caught_before_any_training(corpus, tmp_path, arguments, message):
    result = compare(corpus, tmp_path, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_same_command_goes_on_after_a_kill(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    command = ["train", corpus / "qa.csv", "--store", corpus / "store", *BRIEF, "--epochs", 6, "--out"]
    with start(*command, tmp_path / "killed") as process:
        wait_until((tmp_path / "killed" / "checkpoint.safetensors").exists)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "Going on from epoch" in cli(*command, tmp_path / "killed").stderr
    cli(*command, tmp_path / "whole")
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


NOTEBOOK = """
import asyncio, pathlib, sys
import numpy as np
sys.modules["transformers"] = sys.modules["tokenizers"] = None  # as if they were not installed
import vqa_pipe

async def cell(qa, store):
    brief = {"epochs": np.int64(1), "seed": np.int64(1), "head_settings": {"hidden": 8, "min_steps": 2}}
    print(vqa_pipe.train(qa, "~/run", store, streams="regions", **brief))
    print(vqa_pipe.evaluate(qa, store, run="~/run", split="all", save_predictions="~/saved.csv"))
    print(vqa_pipe.ask(pathlib.Path("~/run"), "v0", "What is it?", store))
    print(vqa_pipe.compare(qa, "~/runs", store, heads="timeline", seeds=2, **brief))

asyncio.run(cell(*sys.argv[1:]))
"""


def test_the_api_runs_in_an_event_loop_without_a_main_guard_or_transformers(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    (tmp_path / "script.py").write_text(NOTEBOOK)
    command = [sys.executable, "script.py", corpus / "qa.csv", corpus / "store"]
    shown = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert re.sub(r"\d+\.\d+|\d+(?=%,)|(?<=Answer\()'.*'", "_", shown).splitlines() == [
        "RunRecord('timeline', regions, epoch 1 of 1, validation score _)",
        "Evaluation(score _, 95% interval _ to _, all split, questions 40, not held out)",
        "Answer(_, confidence _%, _ to _ s)",
        "Comparison(test split: question-only _ ± _, timeline _ ± _)",
    ]
    assert {"run", "runs", "saved.csv"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("name", ["train", "compare"])
def test_a_misspelt_keyword_is_named_before_any_work(name):
    with pytest.raises(TypeError, match=rf"{name}\(\) got .* 'epoch'; did you mean 'epochs'"):
        getattr(vqa_pipe, name)("absent.csv", "run", epoch=1)
    with pytest.raises(TypeError, match=r"'dropout'; .* head_settings"):
        getattr(vqa_pipe, name)("absent.csv", "run", dropout=0)


def test_every_setting_has_a_typed_keyword():
    assert get_type_hints(TrainOptions).keys() == {each.name for each in fields(TrainSettings)}
