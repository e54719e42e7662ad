"""Turn a video corpus into a feature store, events and a trained QA head."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from vqa_pipe.errors import VqaPipeError as VqaPipeError
    from vqa_pipe.manifests.actions.reading import read_tubes as read_tubes
    from vqa_pipe.manifests.video import Video as Video
    from vqa_pipe.pipeline.actions.detection import detect as detect
    from vqa_pipe.pipeline.decoding.sampling import sample_frames as sample_frames
    from vqa_pipe.pipeline.exporting.stage import export as export
    from vqa_pipe.pipeline.extraction.stage import extract as extract
    from vqa_pipe.pipeline.importing.stage import import_features as import_features
    from vqa_pipe.pipeline.qa.asking import ask as ask
    from vqa_pipe.pipeline.qa.comparing import compare as compare
    from vqa_pipe.pipeline.qa.evaluation import evaluate as evaluate
    from vqa_pipe.pipeline.qa.statistics import stats as stats
    from vqa_pipe.pipeline.qa.training import train as train
    from vqa_pipe.pipeline.segmentation.stage import segment as segment
    from vqa_pipe.pipeline.store.dataset import VideoDataset as VideoDataset
    from vqa_pipe.pipeline.store.dataset import collate as collate
    from vqa_pipe.pipeline.store.reader import Store as Store
    from vqa_pipe.pipeline.store.reader import open_store as open_store
    from vqa_pipe.pipeline.store.status import status as status
    from vqa_pipe.pipeline.store.upkeep import collect_garbage as collect_garbage
    from vqa_pipe.pipeline.store.upkeep import verify as verify
    from vqa_pipe.reporting.stage import report as report

# Each name is imported when it is first used, so that reading a store never loads a decoder or torch.
_HOMES = {
    "VqaPipeError": "errors",
    "sample_frames": "pipeline.decoding.sampling",
    "extract": "pipeline.extraction.stage",
    "import_features": "pipeline.importing.stage",
    "segment": "pipeline.segmentation.stage",
    "stats": "pipeline.qa.statistics",
    "train": "pipeline.qa.training",
    "evaluate": "pipeline.qa.evaluation",
    "compare": "pipeline.qa.comparing",
    "ask": "pipeline.qa.asking",
    "detect": "pipeline.actions.detection",
    "report": "reporting.stage",
    "read_tubes": "manifests.actions.reading",
    "export": "pipeline.exporting.stage",
    "open_store": "pipeline.store.reader",
    "Store": "pipeline.store.reader",
    "Video": "manifests.video",
    "VideoDataset": "pipeline.store.dataset",
    "collate": "pipeline.store.dataset",
    "status": "pipeline.store.status",
    "verify": "pipeline.store.upkeep",
    "collect_garbage": "pipeline.store.upkeep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vqa_pipe' has no attribute {name!r}")
    return getattr(import_module(f"vqa_pipe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
