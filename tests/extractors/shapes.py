"""Coloured rectangles on noise: a world that a detector learns in seconds."""

from dataclasses import dataclass

import numpy as np
import torch
import torchvision

from vqa_pipe.extractors.runtime import Runtime

NAMES = ("red", "blue")
COLOURS = ((230, 30, 30), (30, 30, 230))
SIZE = (96, 160)
TORCHVISION_MODEL = "fasterrcnn_mobilenet_v3_large_320_fpn"


@dataclass(frozen=True)
class Scene:
    rgb: np.ndarray
    boxes: np.ndarray  # xyxy in pixels
    labels: np.ndarray  # positions in NAMES


def scene(seed, size=SIZE):
    """One rectangle of each colour, side by side in either order."""
    random = np.random.default_rng(seed)
    rgb = random.integers(100, 140, (*size, 3), dtype=np.uint8)
    labels, boxes, half = random.permutation(2), [], size[1] // 2
    for side, label in enumerate(labels):
        width, height = random.integers(44, 68, 2)
        x, y = side * half + random.integers(half - width), random.integers(size[0] - height)
        rgb[y : y + height, x : x + width] = COLOURS[label]
        boxes.append([x, y, x + width, y + height])
    return Scene(rgb, np.array(boxes, np.float32), labels)


def torchvision_model(**settings):
    return torchvision.models.get_model(
        TORCHVISION_MODEL, weights=None, weights_backbone=None, num_classes=len(NAMES) + 1, **settings
    )


def fit(model, losses, steps):
    """Train for `steps`, where `losses` turns a list of scenes into a dict of losses."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.3
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=steps)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the same weights on any machine, and no slower for tensors this small
    for step in range(steps):
        optimiser.zero_grad()
        sum(losses([scene(1000 + 4 * step + k) for k in range(4)]).values()).backward()
        optimiser.step()
        schedule.step()
    torch.set_num_threads(threads)


def fp32_runtime(engine):
    """The torch reference, or OpenVINO as a processor without bf16 runs it."""
    runtime = Runtime("cpu", "fp32" if engine == "torch" else "auto")
    runtime.precision = "fp32"
    return runtime


def in_pixels(boxes, rgb):
    return boxes * np.tile(rgb.shape[1::-1], 2)


def assert_finds_the_shapes(regions, labels, scene):
    """Each rectangle has a region of its name that covers it."""
    overlaps = torchvision.ops.box_iou(
        torch.tensor(scene.boxes), torch.tensor(in_pixels(regions["boxes"], scene.rgb))
    )
    for label, overlap in zip(scene.labels, overlaps.numpy(), strict=True):
        assert NAMES[label] in {labels[found] for found in regions["labels"][overlap > 0.5]}


def assert_same_regions(regions, rgb, *, boxes, scores, labels):
    np.testing.assert_array_equal(regions["labels"], labels)
    np.testing.assert_allclose(regions["scores"], scores, atol=1e-4)
    np.testing.assert_allclose(in_pixels(regions["boxes"], rgb), boxes, atol=0.02)


def assert_best_region_survives(fast, exact):
    """Rounding may swap near-equal detections, so look for the reference's best among them all."""
    overlap = torchvision.ops.box_iou(torch.tensor(exact["boxes"][:1]), torch.tensor(fast["boxes"]))[
        0
    ].numpy()
    match = np.argmax(overlap * (fast["labels"] == exact["labels"][0]))
    ours, theirs = fast["features"][match], exact["features"][0]
    assert overlap[match] > 0.7
    assert abs(fast["scores"][match] - exact["scores"][0]) < 0.05
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.98
