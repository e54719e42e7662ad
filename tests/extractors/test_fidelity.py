"""The fidelity benchmark's targets, on less of the real data."""

import numpy as np

from benchmarks import fidelity
from tests.checkpoints import i3d_checkpoint
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.i3d_network import read_i3d

BOUNCING_ON_TRAMPOLINE = 30  # among Kinetics-400's classes


def test_frames_agree_with_fp32_and_with_timm(data):
    against_fp32, against_timm = fidelity.frames_cosines(fidelity.natural_videos(data), seconds=0.75)
    assert against_fp32.mean() >= 0.998
    assert against_timm.mean() >= 0.99


def test_motion_agrees_with_fp32(data):
    assert fidelity.motion_cosines(fidelity.natural_videos(data)[:3], seconds=1).mean() >= 0.998


def test_detr_finds_the_same_objects_on_both_paths(data):
    """A few images say little of AP, so this catches only gross errors. The benchmark holds it to 0.5."""
    ap = fidelity.detector_ap(data / "coco", limit=10)
    assert ap["fp32"] > 30
    assert abs(ap["auto"] - ap["fp32"]) < 3


def test_i3d_recognises_trampolining(data):
    extractor = resolve(Choice("motion", f"i3d:{i3d_checkpoint()}", 16))
    clips = sorted((data / "actions" / "videos").glob("*Trampoline*"))[::7]
    windows = [np.stack(clip[:16]) for clip in fidelity.pictures(clips, extractor.view, end=1.1)]
    state = read_i3d(i3d_checkpoint())
    weight, bias = state["logits.conv3d.weight"].flatten(1).numpy(), state["logits.conv3d.bias"].numpy()
    guesses = (fidelity.features(extractor, "auto", windows) @ weight.T + bias).argmax(axis=1)
    assert np.mean(guesses == BOUNCING_ON_TRAMPOLINE) >= 0.6
