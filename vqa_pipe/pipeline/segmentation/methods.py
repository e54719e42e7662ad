"""Ways to cut a video into events. Each gives the cuts' times, rising, and strictly inside the video."""

import numpy as np

from vqa_pipe.pipeline.segmentation.scene import Scene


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
