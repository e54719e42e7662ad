"""Each model by itself: its pace, its share of the matrix-multiply rate, and Faster R-CNN's peers.

    python -m benchmarks.models PICTURE [MODEL...]

torchvision's and detectron2's models get untrained weights, and so their full 1,000 proposals. Operations are
counted as the plain model would do them, so one that avoids some can pass 100%. `detectron2` needs its own
environment, and is not among the default MODELs.
"""

import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from tests.checkpoints import fill_standard_cache, i3d_checkpoint
from vqa_pipe.extractors.catalog import PRESETS, resolve
from vqa_pipe.extractors.contract import Choice
from vqa_pipe.extractors.runtime import Runtime

ROUNDS = 3
RCNN, ZOO_RCNN = PRESETS["standard"]["regions"], "COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml"
MODELS = {
    "resnet50": lambda _: Choice("frames", PRESETS["light"]["frames"], 4),
    "detr": lambda _: Choice("regions", PRESETS["light"]["regions"], 4),
    "i3d": lambda _: Choice("motion", f"i3d:{i3d_checkpoint()}", 16),
    "s3d": lambda _: Choice("motion", "s3d", 16),
    "rcnn": lambda _: Choice("regions", RCNN, 4),
    "detectron2": lambda folder: Choice("regions", f"detectron2:{ZOO_RCNN}:{untrained_detectron(folder)}", 4),
}


def timed(*jobs):
    """Each job's median seconds, in turns, after one untimed round."""
    rounds = []
    for _ in range(ROUNDS + 1):
        marks = [time.perf_counter(), *((job(), time.perf_counter())[1] for job in jobs)]
        rounds.append(np.diff(marks))
    return [statistics.median(seconds) for seconds in zip(*rounds[1:], strict=True)]


def matrix_rate(runtime):
    """Operations a second, in the runtime's precision."""
    dtype = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[runtime.precision]
    side = 8192 if runtime.on_gpu else 3072
    matrix = torch.randn(side, side, dtype=dtype, device=runtime.device)
    return 2 * side**3 / timed(lambda: (matrix @ matrix)[0, 0].item())[0]


def zoo_config(weights=""):
    from detectron2 import model_zoo

    config = model_zoo.get_config(ZOO_RCNN)
    config.MODEL.DEVICE, config.MODEL.WEIGHTS = Runtime().device, str(weights)
    config.MODEL.ROI_HEADS.SCORE_THRESH_TEST = Choice.min_score
    return config


@torch.no_grad()
def untrained_detectron(folder):
    from detectron2.modeling import build_model

    torch.manual_seed(0)
    state = build_model(zoo_config()).state_dict()
    for name, weights in state.items():  # so that the maps keep a natural scale
        weights *= 0.01 if name.endswith(("stem.conv1.norm.weight", "conv3.norm.weight")) else 1
    torch.save({"model": state}, folder / "detectron2.pth")
    return folder / "detectron2.pth"


def peer(name, rgb, folder):
    """The library's own way to run one picture, on all cores."""
    if name == "detectron2":
        from detectron2.engine import DefaultPredictor

        predictor = DefaultPredictor(zoo_config(folder / "detectron2.pth"))
        return lambda: predictor(rgb[..., ::-1])
    device = Runtime().device
    model = torchvision.models.get_model(RCNN, weights="DEFAULT", box_score_thresh=Choice.min_score)
    forward = torch.inference_mode()(model.eval().to(device))
    return lambda: forward([torch.tensor(rgb, device=device).permute(2, 0, 1) / 255])[0]["boxes"].cpu()


def measure(name, picture, runtime, rate, folder):
    extractor = resolve(MODELS[name](folder))
    size = extractor.view.crop or extractor.view.scaled_size(picture.height, picture.width)
    rgb = np.array(picture.resize(size[::-1]))
    one = np.stack([rgb] * extractor.window) if extractor.window > 1 else rgb
    exact = extractor.load(Runtime(precision="fp32"))
    with FlopCounterMode(display=False) as counter:
        exact.run(one[None])
    model = extractor.load(runtime)
    batches = [np.stack([one] * model.batch_size)] * runtime.slots
    peers = [peer(name, rgb, folder)] if name in ("rcnn", "detectron2") else []
    with ThreadPoolExecutor(runtime.slots) as pool:
        together, *theirs = timed(lambda: list(pool.map(model.run, batches)), *peers)
    seconds, operations = together / runtime.slots / model.batch_size, counter.get_total_flops()
    against = "".join(f"{1000 * each:,.0f} ms, {each / seconds:.1f}x" for each in theirs)
    cells = (
        f"{operations / 1e9:.0f} | {1000 * seconds:,.1f} ms | {operations / seconds / rate:.0%} | {against}"
    )
    print(f"| {name} | {size[1]} x {size[0]} | {cells} |", flush=True)


def main(picture, *names):
    runtime = Runtime()
    rate = matrix_rate(runtime)
    print(f"{runtime.description}: {rate / 1e9:,.0f} GFLOP/s in a large matrix product")
    print("| Model | Input | GFLOP | Time | Share of that rate | Its own library |")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCH_HOME"] = os.environ["VQA_PIPE_CACHE"] = folder
        fill_standard_cache(Path(folder))
        for name in names or list(MODELS)[:-1]:
            measure(name, Image.open(picture).convert("RGB"), runtime, rate, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
