"""How far the fast path strays from fp32 torch, and from timm's own preprocessing.

    VQA_PIPE_DATA=DIR python -m benchmarks.fidelity

DIR holds videos in `natural/`, and COCO's `images/` and `instances.json` in `coco/`. The exit status is 1
if a figure misses its target.
"""

import contextlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.checkpoints import i3d_checkpoint
from vqa_pipe.extractors.catalog import PRESETS, resolve
from vqa_pipe.extractors.contract import Choice, Extractor
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.view import View
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.messages import Failed, Order, Picture
from vqa_pipe.pipeline.decoding.process import DecoderProcess
from vqa_pipe.pipeline.decoding.sampling import sample_frames
from vqa_pipe.pretrained import hub_client

SECONDS_PER_VIDEO = 4
FRAMES = Choice("frames", PRESETS["light"]["frames"], fps=4)
REGIONS = Choice("regions", PRESETS["light"]["regions"], fps=4, max_regions=100, min_score=0)


def natural_videos(data: Path) -> list[Path]:
    return sorted(path for path in (data / "natural").iterdir() if path.suffix != ".tsv")


def pictures(paths: Sequence[Path], view: View, end: float | None = None) -> Iterator[list[np.ndarray]]:
    """Each file's pictures, as the pipeline would feed them to a model."""
    with DecoderProcess() as decoder:
        for path in paths:
            messages = list(
                decoder.decode([Order(Clip(path.stem, str(path.absolute()), end=end), {"": view})])
            )
            if isinstance(messages[-1], Failed):
                raise messages[-1].error
            yield [message.rgb for message in messages if isinstance(message, Picture)]


def run(extractor: Extractor, precision: str, inputs: Sequence[np.ndarray]) -> list[dict[str, np.ndarray]]:
    runtime = Runtime(precision=precision)
    model = extractor.load(runtime)
    with ThreadPoolExecutor(runtime.slots) as pool:
        return list(pool.map(lambda one: model.run(one[None])[0], inputs))


def features(extractor: Extractor, precision: str, inputs: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([result["features"] for result in run(extractor, precision, inputs)])


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1))


def frames_cosines(videos: Sequence[Path], seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Per picture: the fast path against fp32 torch, and against timm on the full-size frame."""
    extractor = resolve(FRAMES)
    by_video = list(pictures(videos, extractor.view, seconds))
    inputs = [picture for video in by_video for picture in video]
    fast = features(extractor, "auto", inputs)

    hub_client()  # timm asks the hub through it
    model = timm.create_model(FRAMES.model.removeprefix("timm/"), pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    theirs = []
    for path, video in zip(videos, by_video, strict=True):
        frames = zip(video, sample_frames(path, fps=FRAMES.fps), strict=False)
        with torch.inference_mode():
            theirs.append(model(torch.stack([transform(Image.fromarray(frame.rgb)) for _, frame in frames])))
    return cosines(fast, features(extractor, "fp32", inputs)), cosines(fast, torch.cat(theirs).numpy())


def motion_cosines(videos: Sequence[Path], seconds: float) -> np.ndarray:
    """Per window: I3D on the fast path against fp32 torch."""
    extractor = resolve(Choice("motion", f"i3d:{i3d_checkpoint()}", fps=16))
    windows = [
        np.stack(video[start : start + extractor.window])
        for video in pictures(videos, extractor.view, seconds)
        for start in range(0, len(video) - extractor.window + 1, extractor.window)
    ]
    return cosines(features(extractor, "auto", windows), features(extractor, "fp32", windows))


def detector_ap(folder: Path, limit: int | None = None) -> dict[str, float]:
    """DETR's COCO box AP over all of its queries, by `--precision`."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(folder / "instances.json")
    images = list(truth.imgs.values())[:limit]
    extractor = resolve(REGIONS)
    paths = [folder / "images" / image["file_name"] for image in images]
    inputs = [picture for (picture,) in pictures(paths, extractor.view)]
    return {path: _ap(truth, images, run(extractor, path, inputs)) for path in ("auto", "fp32")}


def _ap(truth: COCO, images: list[dict], results: list[dict[str, np.ndarray]]) -> float:
    rows = []
    for image, found in zip(images, results, strict=True):
        near, far = np.hsplit(found["boxes"] * np.tile([image["width"], image["height"]], 2), 2)
        ids = np.full(len(near), image["id"])
        rows.append(np.column_stack([ids, near, far - near, found["scores"], found["labels"]]))
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(truth, truth.loadRes(np.concatenate(rows)), "bbox")
        evaluation.params.imgIds = [image["id"] for image in images]
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return 100 * evaluation.stats[0]


def report(what: str, figure: str, target: str, met: bool) -> bool:
    print(f"{what:<32}{figure:<54}{target:<16}{'ok' if met else 'MISSED'}", flush=True)
    return met


def report_cosines(what: str, values: np.ndarray, target: float) -> bool:
    figure = f"mean cosine {values.mean():.5f}, least {values.min():.5f}, n = {len(values)}"
    return report(what, figure, f"at least {target}", values.mean() >= target)


def main() -> int:
    if "VQA_PIPE_DATA" not in os.environ:
        sys.exit(__doc__)
    data = Path(os.environ["VQA_PIPE_DATA"])
    videos = natural_videos(data)
    print(f"Fast path: {Runtime().description}")
    against_fp32, against_timm = frames_cosines(videos, SECONDS_PER_VIDEO)
    met = [
        report_cosines("ResNet-50 against fp32", against_fp32, 0.998),
        report_cosines("ResNet-50 against timm", against_timm, 0.99),
        report_cosines("I3D against fp32", motion_cosines(videos, SECONDS_PER_VIDEO), 0.998),
    ]
    ap = detector_ap(data / "coco")
    figure = f"AP {ap['auto']:.2f} against {ap['fp32']:.2f}"
    met.append(report("DETR against fp32", figure, "within 0.5", abs(ap["auto"] - ap["fp32"]) <= 0.5))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
