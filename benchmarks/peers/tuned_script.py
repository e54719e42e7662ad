"""What a good engineer writes in an afternoon.

decord scales the pictures as it reads them, in DataLoader workers; torchcodec takes the files that decord
cannot open. The models take batches, channels-last and in inference mode, in half precision on a GPU.

    python benchmarks/peers/tuned_script.py frames|light|standard OUT_FOLDER VIDEO...
"""

import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import zoo

ON_GPU = zoo.DEVICE == "cuda"
PICTURES = {"resnet": 32, "detr": 8, "rcnn": 8, "s3d": 64} if ON_GPU else {"resnet": 4, "s3d": 16}  # a batch
READ = 64  # pictures at a time, since every read starts again at a keyframe


def open_video(video, name):
    """The number of frames, their rate, and a function from their numbers to scaled uint8 (B, H, W, 3)."""
    import decord

    try:
        height, width = zoo.scaled(name, *decord.VideoReader(video, num_threads=1).next().shape[:2])
        reader = decord.VideoReader(video, width=width, height=height, num_threads=1)
        return len(reader), reader.get_avg_fps(), lambda wanted: reader.get_batch(wanted).asnumpy()
    except (RuntimeError, decord.DECORDError):
        from torchcodec.decoders import VideoDecoder
        from torchcodec.transforms import Resize

        known = VideoDecoder(video).metadata
        resize = Resize(zoo.scaled(name, known.height, known.width))
        decoder = VideoDecoder(video, dimension_order="NHWC", transforms=[resize])
        return len(decoder), known.average_fps, lambda wanted: decoder.get_frames_at(wanted.tolist()).data


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, videos, names):
        self.videos, self.names = videos, names

    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        for number in range(worker.id, len(self.videos), worker.num_workers):
            for name in self.names:
                count, rate, read = open_video(self.videos[number], name)
                wanted, size = np.arange(0, count, rate / zoo.RATES[name]).astype(int), PICTURES.get(name, 1)
                if name == "s3d":
                    wanted = np.pad(wanted, (0, -len(wanted) % zoo.WINDOW), mode="edge")
                for start in range(0, len(wanted), READ):
                    pictures = torch.as_tensor(read(wanted[start : start + READ]))
                    yield from ((number, name, batch) for batch in pictures.split(size))


def main(work, out, *videos):
    layouts = defaultdict(lambda: torch.channels_last, s3d=torch.channels_last_3d)
    models = {name: zoo.load(name).to(memory_format=layouts[name]) for name in zoo.WORKS[work]}
    workers = max(1, len(os.sched_getaffinity(0)) - 1)
    loader = torch.utils.data.DataLoader(
        Batches(videos, list(models)), batch_size=None, num_workers=workers, pin_memory=ON_GPU
    )
    results = defaultdict(list)
    with torch.inference_mode(), torch.autocast(zoo.DEVICE, torch.float16, enabled=ON_GPU):
        for number, name, rgb in loader:
            pictures = rgb.to(zoo.DEVICE, non_blocking=True).permute(0, 3, 1, 2) / 255
            results[number, name].append(zoo.run(name, models[name], pictures))
    Path(out).mkdir()
    for (number, name), batches in results.items():
        np.save(Path(out, f"{number}-{name}"), torch.cat(batches).cpu().numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
