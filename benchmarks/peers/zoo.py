"""The presets' models, as their own libraries give them, and the sizes that vqa-pipe feeds them."""

import timm
import torch
import torchvision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WORKS = {"frames": ["resnet"], "light": ["resnet", "detr"], "standard": ["resnet", "rcnn", "s3d"]}
RATES = {"resnet": 4, "detr": 4, "rcnn": 4, "s3d": 16}
WINDOW = 16
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
KINETICS = [0.43216, 0.394666, 0.37645], [0.22803, 0.22145, 0.216989]


def scaled(name, height, width):
    if name == "s3d":
        return 256, 256
    short, long = sorted((height, width))
    scale = min({"resnet": 235, "detr": 480, "rcnn": 800}[name] / short, 1333 / long)
    return round(height * scale), round(width * scale)


def load(name):
    if name == "resnet":
        model = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0)
    elif name == "detr":
        from transformers import DetrForObjectDetection

        model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    elif name == "rcnn":
        limits = {"box_score_thresh": 0.2, "box_detections_per_img": 36}
        model = torchvision.models.get_model("fasterrcnn_resnet50_fpn", weights="DEFAULT", **limits)
    else:
        model = torchvision.models.get_model("s3d", weights="DEFAULT")
        model.classifier = torch.nn.Identity()
    return model.eval().to(DEVICE)


def run(name, model, pictures):
    """Scaled pictures (B, 3, H, W) from 0 to 1. torchvision's detector gives boxes, and no features."""
    functional = torchvision.transforms.functional
    if name == "rcnn":
        return torch.cat([each["boxes"] for each in model(list(pictures))])
    if name == "detr":
        return model(functional.normalize(pictures, *IMAGENET)).last_hidden_state
    pictures = functional.center_crop(pictures, [224, 224])
    if name == "resnet":
        return model(functional.normalize(pictures, *IMAGENET))
    return model(functional.normalize(pictures, *KINETICS).unflatten(0, (-1, WINDOW)).transpose(1, 2))
