"""Regions from torchvision's Faster R-CNNs. A region's feature is the box head's 1024 numbers."""

from vqa_pipe.errors import UsageError
from vqa_pipe.extractors import weights
from vqa_pipe.extractors.contract import Choice, Extractor, Model
from vqa_pipe.extractors.network import IMAGENET
from vqa_pipe.extractors.recipe import make_recipe
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.view import View

# The COCO weights file, the short side of a picture, and the most that its long side may be.
MODELS = {
    "fasterrcnn_resnet50_fpn": ("fasterrcnn_resnet50_fpn_coco-258fb6c6.pth", 800, 1333),
    "fasterrcnn_resnet50_fpn_v2": ("fasterrcnn_resnet50_fpn_v2_coco-dd69338a.pth", 800, 1333),
    "fasterrcnn_mobilenet_v3_large_fpn": ("fasterrcnn_mobilenet_v3_large_fpn-fb6a3cc7.pth", 800, 1333),
    "fasterrcnn_mobilenet_v3_large_320_fpn": ("fasterrcnn_mobilenet_v3_large_320_fpn-907ea3f9.pth", 320, 640),
}
NAMES = (*MODELS, "any of those as NAME:FILE")
DEFINITION = 1

BACKGROUND = "__background__"
COCO_NAMES = (  # noqa: SIM905  (a list would take 90 lines)
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,N/A,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,N/A,backpack,umbrella,"
    "N/A,N/A,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,"
    "skateboard,surfboard,tennis racket,bottle,N/A,wine glass,cup,fork,knife,spoon,bowl,banana,apple,"
    "sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,N/A,"
    "dining table,N/A,N/A,toilet,N/A,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,"
    "sink,refrigerator,N/A,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
).split(",")


def find(choice: Choice) -> Extractor | None:
    name, own, file = choice.model.partition(":")
    if name not in MODELS:
        return None
    published, short_side, max_long_side = MODELS[name]
    if own and not file:
        raise UsageError(f"{choice.model} names no file: write {name} or {name}:FILE")
    if own:
        path = weights.user_file(file, choice.weights_dir)
    else:
        path = weights.torchvision_file(published, choice.weights_dir)
    digest = weights.sha256(path)
    # The first COCO weights were trained when torchvision's frozen batch norm had no epsilon.
    zero_eps = name == "fasterrcnn_resnet50_fpn" and (not own or f"-{digest[:8]}." in published)
    labels = [BACKGROUND, *(label for label in choice.class_names or COCO_NAMES if label != BACKGROUND)]
    view = View(choice.fps, short_side=short_side, max_long_side=max_long_side)

    def load(runtime: Runtime) -> Model:
        from vqa_pipe.extractors.faster_rcnn_network import TorchvisionDetector

        detector = TorchvisionDetector(choice, name, path, len(labels), zero_eps)
        return detector.load(choice, runtime, name, [digest, zero_eps, DEFINITION], IMAGENET)

    return Extractor(make_recipe(choice, name, digest, view, IMAGENET, labels=labels), view, load)
