import shutil
from dataclasses import replace

import pytest
import torch

from tests.heads.synthetic import contents, fit, naming_task
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.run import read_run

CHECKPOINT = "checkpoint.safetensors"
BRIEF = {"min_steps": 3}


def task():
    return naming_task(kinds=("frames", "regions"))


def stop_after(number, folder, **settings):
    def stop(epoch):
        if epoch.number == number:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(*task(), folder, on_epoch=stop, head_settings=BRIEF, **settings)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("resuming")
    fit(*task(), root / "whole", head_settings=BRIEF)
    stop_after(1, root / "stopped")
    return root


@pytest.fixture
def stopped(folders, tmp_path):
    return shutil.copytree(folders / "stopped", tmp_path / "run")


def test_a_stopped_training_is_not_a_run(stopped):
    assert list(contents(stopped)) == [CHECKPOINT]
    with pytest.raises(VqaPipeError, match="not a run"):
        read_run(stopped)


def test_resuming_ends_as_if_nothing_had_happened(folders, stopped):
    stop_after(2, stopped)
    for leftover in (f"{CHECKPOINT}.partial", "weights.safetensors", "run.json.partial"):
        (stopped / leftover).write_bytes(b"cut short")
    epochs = []
    fit(*task(), stopped, head_settings=BRIEF, on_epoch=epochs.append)
    assert [epoch.number for epoch in epochs] == [3]
    assert contents(stopped) == contents(folders / "whole")


def test_resuming_keeps_the_patience_that_was_used_and_the_loss_scale(tmp_path, monkeypatch):
    monkeypatch.setattr("vqa_pipe.heads.training.optimiser.training_dtype", lambda device: torch.float16)
    settings = {"head": "video-only", "epochs": 9, "patience": 2, "learning_rate": 1e-7, "device": "cpu"}
    stop_after(2, tmp_path / "a", **settings)
    for name in "ab":
        assert len(fit(*task(), tmp_path / name, head_settings=BRIEF, **settings).metrics["history"]) == 3
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_finished_run_is_returned_untouched(folders):
    before, epochs = contents(folders / "whole"), []
    record = fit(*task(), folders / "whole", head_settings=BRIEF | {"cache_mb": 0}, on_epoch=epochs.append)
    assert (record, epochs, contents(folders / "whole")) == (read_run(folders / "whole"), [], before)


@pytest.mark.parametrize("name", ["whole", "stopped"])
def test_other_settings_or_data_are_refused(folders, name):
    folder, (questions, videos) = folders / name, task()
    before = contents(folder)
    with pytest.raises(UsageError, match="seed 0, not 1; hidden 32, not 8"):
        fit(questions, videos, folder, seed=1, head_settings=BRIEF | {"hidden": 8})
    with pytest.raises(UsageError, match="other questions"):
        fit([*questions[:-1], replace(questions[-1], answer="yak")], videos, folder, head_settings=BRIEF)
    videos["v2"].streams["frames"].arrays["features"] += 1
    with pytest.raises(UsageError, match="other stored features"):
        fit(questions, videos, folder, head_settings=BRIEF)
    assert contents(folder) == before


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_a_damaged_checkpoint_is_reported(stopped, damage):
    (stopped / CHECKPOINT).write_bytes(damage((stopped / CHECKPOINT).read_bytes()))
    with pytest.raises(VqaPipeError, match="is damaged; remove"):
        fit(*task(), stopped, head_settings=BRIEF)


def test_two_trainings_cannot_share_a_folder(stopped):
    with pytest.raises(VqaPipeError, match="another training"):
        fit(*task(), stopped, head_settings=BRIEF, on_epoch=lambda _: fit(*task(), stopped))
