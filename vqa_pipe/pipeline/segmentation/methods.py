"""Ways to cut a video into events. Each gives the cuts' times, rising, and strictly inside the video."""

import math

import numpy as np

from vqa_pipe.pipeline.segmentation.appearance import appearances, rate_of
from vqa_pipe.pipeline.segmentation.change_points import change_points
from vqa_pipe.pipeline.segmentation.scene import Scene


def where_appearance_changes(scene: Scene) -> np.ndarray:
    """The default: change points in the frame features and the steady central objects, taken together."""
    times, settings = scene.video.times, scene.settings
    rate = rate_of(times)
    shortest = math.ceil(min(settings.min_length * rate, len(times)) - 1e-6)
    return times[change_points(appearances(scene), settings.penalty * rate, max(shortest, 1))]


def where_objects_change(scene: Scene) -> np.ndarray:
    """Algorithm 1 of the Env-QA paper: cut where no central object has been there since the last cut."""
    cuts = []
    lasting = scene.central[0]
    for row, central in enumerate(scene.central[1:], start=1):
        lasting = lasting & central
        if not lasting.any():
            cuts.append(row)
            lasting = central
    return scene.video.regions.times[cuts]


def at_fixed_intervals(scene: Scene) -> np.ndarray:
    """The baseline. A remainder after the last sampled frame joins the window before it."""
    window = scene.settings.window
    return window * np.arange(1, int(scene.video.times[-1] / window + 1e-9) + 1)
