"""The script that people write first, and that `video_features` runs by default.

ffmpeg re-encodes each video to 4 FPS, OpenCV reads the result frame by frame, and the model runs in eager
fp32 on one picture at a time.

    python benchmarks/usual_script.py MODEL OUT_FOLDER VIDEO...
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import timm
import torch
from PIL import Image


def main(name: str, out: str, *videos: str) -> None:
    model = timm.create_model(name, pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    Path(out).mkdir()
    for video in videos:
        with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
            slow = f"{scratch}/slow.mp4"
            ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error"]
            subprocess.run([*ffmpeg, "-i", video, "-filter:v", "fps=fps=4", slow], check=True)
            capture, features = cv2.VideoCapture(slow), []
            while (bgr := capture.read()[1]) is not None:
                picture = Image.fromarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
                features.append(model(transform(picture)[None])[0].numpy())
        np.save(Path(out, Path(video).stem), features)


if __name__ == "__main__":
    main(*sys.argv[1:])
