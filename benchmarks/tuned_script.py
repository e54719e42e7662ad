"""What a good engineer writes in an afternoon.

decord scales the pictures as it reads them, in DataLoader workers. The models take batches, channels-last and
in inference mode, with half precision on a GPU. The detector gives only boxes, since torchvision's forward
pass has no region features.

    python benchmarks/tuned_script.py frames|standard OUT_FOLDER VIDEO...
"""

import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import timm
import torch
import torchvision
from torchvision.transforms.v2 import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RATES = {"frames": 4, "regions": 4, "motion": 16}
PICTURES = {"frames": 32, "regions": 8 if DEVICE == "cuda" else 1, "motion": 64}  # in a batch


def scaled(stream: str, height: int, width: int) -> tuple[int, int]:
    if stream == "motion":
        return 256, 256
    short, long = sorted((height, width))
    scale = 235 / short if stream == "frames" else min(800 / short, 1333 / long)
    return round(height * scale), round(width * scale)


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, videos: tuple[str, ...], streams: list[str]) -> None:
        self.videos, self.streams = videos, streams

    def __iter__(self):
        import decord

        worker = torch.utils.data.get_worker_info()
        for number in range(worker.id, len(self.videos), worker.num_workers):
            size = decord.VideoReader(self.videos[number], num_threads=1).next().shape[:2]
            for stream in self.streams:
                height, width = scaled(stream, *size)
                reader = decord.VideoReader(self.videos[number], width=width, height=height, num_threads=1)
                wanted = np.arange(0, len(reader), reader.get_avg_fps() / RATES[stream]).astype(int)
                if stream == "motion":
                    wanted = np.pad(wanted, (0, -len(wanted) % 16), mode="edge")
                for start in range(0, len(wanted), PICTURES[stream]):
                    yield number, stream, reader.get_batch(wanted[start : start + PICTURES[stream]]).asnumpy()


def load(stream: str) -> torch.nn.Module:
    if stream == "frames":
        model = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0)
    else:
        name = "s3d" if stream == "motion" else "fasterrcnn_resnet50_fpn"
        limits = {} if stream == "motion" else {"box_score_thresh": 0.2, "box_detections_per_img": 36}
        model = torchvision.models.get_model(name, weights="DEFAULT", **limits)
        model.classifier = torch.nn.Identity()
    layout = torch.channels_last_3d if stream == "motion" else torch.channels_last
    return model.eval().to(DEVICE, memory_format=layout)


def run(stream: str, model: torch.nn.Module, rgb: torch.Tensor) -> torch.Tensor:
    pictures = rgb.to(DEVICE, non_blocking=True).permute(0, 3, 1, 2) / 255
    if stream == "regions":
        return torch.cat([each["boxes"] for each in model(list(pictures))])
    pictures = functional.center_crop(pictures, [224, 224])
    if stream == "frames":
        return model(functional.normalize(pictures, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    pictures = functional.normalize(pictures, [0.43216, 0.394666, 0.37645], [0.22803, 0.22145, 0.216989])
    return model(pictures.unflatten(0, (-1, 16)).transpose(1, 2))


def main(work: str, out: str, *videos: str) -> None:
    models = {stream: load(stream) for stream in (RATES if work == "standard" else ["frames"])}
    workers = max(1, len(os.sched_getaffinity(0)) - 1)
    loader = torch.utils.data.DataLoader(
        Batches(videos, list(models)), batch_size=None, num_workers=workers, pin_memory=DEVICE == "cuda"
    )
    results = defaultdict(list)
    with torch.inference_mode(), torch.autocast(DEVICE, torch.float16, enabled=DEVICE == "cuda"):
        for number, stream, rgb in loader:
            results[number, stream].append(run(stream, models[stream], rgb))
    Path(out).mkdir()
    for (number, stream), batches in results.items():
        np.save(Path(out, f"{number}-{stream}"), torch.cat(batches).cpu().numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
