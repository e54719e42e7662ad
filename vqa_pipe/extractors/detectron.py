"""Regions from detectron2's Faster R-CNNs: 1024 numbers each with an FPN, and 2048 with C4.

detectron2 is optional. It reads the configuration, so resolving one of these models imports torch.
"""

import hashlib
import json
import os
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extractors import weights
from vqa_pipe.extractors.contract import Choice, Extractor, Model
from vqa_pipe.extractors.network import Normalisation
from vqa_pipe.extractors.recipe import make_recipe
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.view import View

NAMES = ("detectron2:CONFIG", "detectron2:CONFIG:WEIGHTS")
DEFINITION = 1
ZOO_URL = "https://dl.fbaipublicfiles.com/detectron2/"


def find(choice: Choice) -> Extractor | None:
    name, _, rest = choice.model.partition(":")
    config_name, _, own_weights = rest.partition(":")
    if name != "detectron2":
        return None
    if not config_name:
        raise UsageError(f"detectron2 needs a configuration: write {' or '.join(NAMES)}")
    if config_name.endswith(".py"):
        raise UsageError(f"{config_name} is a program. Only detectron2's YAML configurations are read.")
    if find_spec("detectron2") is None:
        raise VqaPipeError(
            f"{choice.model} needs detectron2, which is not installed. It has no PyPI release: "
            "install it from conda-forge, or use fasterrcnn_resnet50_fpn."
        )
    with warnings.catch_warnings(action="ignore"):  # importing detectron2 warns of its own dependencies
        config_path, zoo_weights = _locate(config_name)
        config, config_sha256 = _read(config_path)
        labels = _labels(choice, config)
    config.MODEL.ROI_HEADS.NUM_CLASSES = len(labels)
    path = _weights(own_weights or zoo_weights or config.MODEL.WEIGHTS, config_name, choice.weights_dir)
    digest = weights.sha256(path)
    view = View(choice.fps, config.INPUT.MIN_SIZE_TEST or None, config.INPUT.MAX_SIZE_TEST)
    to_rgb = slice(None, None, -1 if config.INPUT.FORMAT == "BGR" else 1)
    pixels = Normalisation(
        mean=tuple(value / 255 for value in config.MODEL.PIXEL_MEAN[to_rgb]),
        std=tuple(value / 255 for value in config.MODEL.PIXEL_STD[to_rgb]),
    )

    def load(runtime: Runtime) -> Model:
        from vqa_pipe.extractors.detectron_network import Detectron

        detector = Detectron(choice, config.clone(), path, runtime.device)
        return detector.load(choice, runtime, name, [digest, config_sha256, len(labels), DEFINITION], pixels)

    recipe = make_recipe(choice, name, digest, view, pixels, config_sha256=config_sha256, labels=labels)
    return Extractor(recipe, view, load)


def _locate(name: str) -> tuple[Path, str | None]:
    """A configuration's file and, for one from the zoo, the address of its trained weights."""
    if (own := Path(name).expanduser()).is_file():
        return own, None
    from detectron2 import model_zoo

    zoo_name = name.removesuffix(".yaml") + ".yaml"
    try:
        return Path(model_zoo.get_config_file(zoo_name)), model_zoo.get_checkpoint_url(zoo_name)
    except RuntimeError as error:
        raise UsageError(
            f"{name} is neither a file nor a trained model of detectron2's zoo, "
            "such as COCO-Detection/faster_rcnn_R_50_C4_3x"
        ) from error


def _read(path: Path) -> tuple[Any, str]:
    """The configuration, and a hash of what it says of the model, whatever detectron2's defaults."""
    from detectron2.config import get_cfg
    from detectron2.utils.file_io import PathManager

    PathManager.set_logging(False)  # iopath's telemetry hook has no back end, and logs a traceback to say so
    config = get_cfg()
    try:
        written = config.load_yaml_with_base(str(path), allow_unsafe=False)
        config.merge_from_file(str(path), allow_unsafe=False)
    except Exception as error:  # YAML, yacs and detectron2 each have their own
        reason = " ".join(str(error).split())
        raise UsageError(f"{path} is not a plain detectron2 YAML configuration: {reason}") from error
    for setting, value, supported in [
        ("MODEL.META_ARCHITECTURE", config.MODEL.META_ARCHITECTURE, ["GeneralizedRCNN"]),
        ("MODEL.PROPOSAL_GENERATOR.NAME", config.MODEL.PROPOSAL_GENERATOR.NAME, ["RPN"]),
        ("MODEL.ROI_HEADS.NAME", config.MODEL.ROI_HEADS.NAME, ["StandardROIHeads", "Res5ROIHeads"]),
        ("INPUT.FORMAT", config.INPUT.FORMAT, ["BGR", "RGB"]),
    ]:
        if value not in supported:
            raise UsageError(f"{path}: {setting} must be {' or '.join(supported)}, not {value}")
    model = {
        key: value for key, value in written.get("MODEL", {}).items() if key not in ("WEIGHTS", "DEVICE")
    }
    said = json.dumps([model, config.INPUT.FORMAT], sort_keys=True)
    return config, hashlib.sha256(said.encode()).hexdigest()


def _labels(choice: Choice, config: Any) -> list[str]:
    from detectron2.data import MetadataCatalog

    if choice.class_names:
        return list(choice.class_names)
    classes = config.MODEL.ROI_HEADS.NUM_CLASSES
    for dataset in (*config.DATASETS.TEST, *config.DATASETS.TRAIN):
        if len(names := MetadataCatalog.get(dataset).get("thing_classes", ())) == classes:
            return list(names)
    raise UsageError(f"{choice.model} needs names for its {classes} classes: detectron2 does not know them")


def _weights(source: str, config_name: str, weights_dir: str | None) -> Path:
    if not source or "ImageNetPretrained" in source:
        raise UsageError(f"{config_name} names no trained detector: write detectron2:{config_name}:WEIGHTS")
    url = source.replace("detectron2://", ZOO_URL)
    if not url.startswith(("http://", "https://")):
        return weights.user_file(source, weights_dir)
    iopath_cache = Path(os.environ.get("FVCORE_CACHE", "~/.torch/iopath_cache")).expanduser()
    return weights.published_file(url, iopath_cache / urlsplit(url).path.lstrip("/"), weights_dir)
