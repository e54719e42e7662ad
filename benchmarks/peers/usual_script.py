"""The script that people write first, and that `video_features` runs by default.

For each model in turn, ffmpeg re-encodes each video to the model's rate, OpenCV reads the result frame by
frame, and the model runs in eager fp32 on one input at a time.

    python benchmarks/peers/usual_script.py frames|light|standard OUT_FOLDER VIDEO...
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import torch
import zoo
from PIL import Image
from torchvision.transforms.functional import to_tensor


def pictures(name, video):
    with tempfile.TemporaryDirectory() as scratch:
        slow = f"{scratch}/slow.mp4"
        ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error"]
        subprocess.run([*ffmpeg, "-i", video, "-filter:v", f"fps=fps={zoo.RATES[name]}", slow], check=True)
        capture = cv2.VideoCapture(slow)
        while (bgr := capture.read()[1]) is not None:
            picture = Image.fromarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
            smooth = Image.Resampling.BICUBIC if name == "resnet" else Image.Resampling.BILINEAR
            yield to_tensor(picture.resize(zoo.scaled(name, *bgr.shape[:2])[::-1], smooth))


@torch.no_grad()
def main(work, out, *videos):
    Path(out).mkdir()
    for name in zoo.WORKS[work]:
        model = zoo.load(name)
        for number, video in enumerate(videos):
            results, waiting = [], []
            for picture in pictures(name, video):
                waiting.append(picture)
                if name != "s3d" or len(waiting) == zoo.WINDOW:
                    results.append(zoo.run(name, model, torch.stack(waiting).to(zoo.DEVICE)).cpu().numpy())
                    waiting = []
            np.save(Path(out, f"{number}-{name}"), np.concatenate(results) if results else [])


if __name__ == "__main__":
    main(*sys.argv[1:])
