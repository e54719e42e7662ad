"""From generated pixels, through real 3D-CNNs."""

import json
import shutil

import numpy as np
import pytest

import vqa_pipe
from tests.checkpoints import i3d_checkpoint, save_untrained
from tests.running import cli, snapshot
from tests.tubes.toys import SMALL
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.synthetic.actions import generate_actions


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plays")
    assert cli("generate", folder, "--actions", "--videos", 3).exit_code == 0
    return folder


def test_a_seed_gives_one_corpus_whose_boxes_follow_what_moves(plays, tmp_path):
    generate_actions(tmp_path, videos=3)
    assert sorted(snapshot(tmp_path).values()) == sorted(snapshot(plays).values())

    truth = vqa_pipe.read_tubes(plays / "tubes.csv")
    assert [marked.split for marked in truth.videos.values()] == ["train", "val", "test"]
    for name, marked in truth.videos.items():
        frames = vqa_pipe.sample_frames(
            plays / "videos" / f"{name}.mp4", fps=16, end=2
        )  # before any confetti
        pictures = np.array([frame.rgb[..., 1] for frame in frames], int)
        changed = (np.abs(np.diff(pictures, axis=0)) > 60).any(axis=0)
        boxed = np.zeros_like(changed)
        for x1, y1, x2, y2 in (marked.boxes.boxes[marked.boxes.times < 2] * [320, 240, 320, 240]).astype(int):
            boxed[y1:y2, x1:x2] = True
        assert changed.sum() > 100 and boxed[changed].mean() > 0.75 and boxed.mean() < 0.6


@pytest.mark.parametrize(("model", "side", "channels"), [("s3d", 224, 832), ("r3d_18", 112, 256)])
def test_a_grid_comes_with_the_whole_pictures_vector(tmp_path, model, side, channels):
    save_untrained(model, tmp_path)
    window = np.random.default_rng(0).integers(0, 256, (1, 16, side, side, 3), np.uint8)
    grid, plain = (
        resolve(Choice("motion", model, 16, weights_dir=str(tmp_path), **{option: True}))
        for option in ("grid", "whole_picture")
    )
    assert grid.recipe == plain.recipe | {"grid": True} and grid.view.crop is None
    ours, theirs = (each.load(Runtime("cpu", "fp32")).run(window)[0] for each in (grid, plain))
    assert ours["grid"].shape == (1, 4, 14, 14, channels)
    np.testing.assert_array_equal(ours["features"], theirs["features"])


def test_extract_train_and_detect_in_a_new_file(plays, tmp_path):
    store, run = ("--store", tmp_path / "store"), tmp_path / "run"
    motion = "--motion", f"i3d:{i3d_checkpoint()}", "--motion-grid", "--motion-fps", 2.5  # one window a video
    first = plays / "videos/play_0000.mp4"
    assert cli("extract", first, *store, "--regions", "none", "--frames", "none", *motion).exit_code == 0
    assert vqa_pipe.open_store(store[1])["play_0000"].grid[:].shape == (1, 4, 14, 14, 832)
    settings = [f"--set={key}={value}" for key, value in (SMALL | {"min_steps": 3, "switch": False}).items()]
    assert (
        cli(
            "train", plays / "tubes.csv", "--out", run, *store, *settings, "--skip-missing", "--epochs=1"
        ).exit_code
        == 0
    )

    new, out, drawn = (
        shutil.copy(first, tmp_path / "new.mp4"),
        tmp_path / "tubes.json",
        tmp_path / "drawn.mp4",
    )
    result = cli("detect", run, new, *store, "--out", out, "--draw", drawn, "--keep", "--min-score", 0)
    assert result.exit_code == 0, result.stderr
    (video,) = json.loads(out.read_text())["videos"]
    stored = vqa_pipe.detect(run, "play_0000", store[1], min_score=0)["play_0000"]
    assert video["video_id"] == "new" and len(stored) == len(vqa_pipe.open_store(store[1])["new"].tubes) > 0
    np.testing.assert_allclose(video["tubes"][0]["boxes"], stored[0].boxes, atol=1e-3)

    before, after = (list(vqa_pipe.sample_frames(each, fps=1)) for each in (new, drawn))
    changed = np.abs(before[1].rgb.astype(int) - after[1].rgb).max(axis=2) > 30
    x1, y1, x2, y2 = (stored[0].box_at(1) * [320, 240, 320, 240]).astype(int)
    assert len(after) == len(before) and changed[y2 - 2 : y2 + 1, x1:x2].any(axis=0).mean() > 0.7
    assert changed.mean() < 0.3 and y2 > y1
