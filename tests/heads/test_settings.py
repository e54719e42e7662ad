import subprocess
import sys

import pytest

from tests.heads.synthetic import fit, naming_task
from vqa_pipe.errors import UsageError
from vqa_pipe.heads.settings import TrainSettings


@pytest.mark.parametrize(
    "bad",
    [
        {"head": "oracle"},
        {"epochs": 0},
        {"batch_size": -1},
        {"patience": 0},
        {"learning_rate": float("nan")},
        {"seed": -1},
        {"device": "gpu"},
        {"streams": ()},
        {"streams": ("frames", "audio")},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(UsageError, match=next(iter(bad)).replace("_", "-")):
        TrainSettings(**bad)


def test_head_settings_arrive_as_text_and_are_all_recorded(tmp_path):
    given = {"max_frames": "8", "weight_decay": "1e-2"}
    recorded = fit(*naming_task(), tmp_path, epochs=1, head_settings=given).settings.head_settings
    assert (recorded["max_frames"], recorded["weight_decay"], recorded["max_events"]) == (8, 0.01, 32)


@pytest.mark.parametrize("bad", [{"depth": "2"}, {"hidden": "1.5"}, {"dropout": "1"}, {"dropout": "nan"}])
def test_bad_head_settings_list_the_known_ones(tmp_path, bad):
    with pytest.raises(UsageError, match=f"--set {next(iter(bad))}=.*hidden=.*max_frames=128"):
        fit([], {}, tmp_path, head_settings=bad)


@pytest.mark.parametrize(
    ("module", "heavy"), [("settings", "numpy"), ("scoring.metrics", "torch"), ("run", "torch")]
)
def test_light_modules_stay_light(module, heavy):
    code = f"import sys; import vqa_pipe.heads.{module}; sys.exit({heavy!r} in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
