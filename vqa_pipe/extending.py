"""All that a plugin needs; see docs/extending.md. These names stay when the modules behind them move."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vqa_pipe.errors import UsageError as UsageError
from vqa_pipe.errors import VqaPipeError as VqaPipeError
from vqa_pipe.extractors.contract import Choice as Choice
from vqa_pipe.extractors.contract import Extractor as Extractor
from vqa_pipe.extractors.contract import Model as Model
from vqa_pipe.extractors.network import Normalisation as Normalisation
from vqa_pipe.extractors.pooled import pooled_extractor as pooled_extractor
from vqa_pipe.extractors.regions import best_regions as best_regions
from vqa_pipe.extractors.view import View as View
from vqa_pipe.extractors.weights import hub_file as hub_file
from vqa_pipe.extractors.weights import sha256 as sha256
from vqa_pipe.extractors.weights import user_file as user_file
from vqa_pipe.heads.settings import HeadSettings as HeadSettings
from vqa_pipe.heads.settings import bounded as bounded
from vqa_pipe.manifests.datasets.files import QaFile as QaFile
from vqa_pipe.manifests.question import Question as Question

if TYPE_CHECKING:
    from vqa_pipe.heads.contract import Head as Head
    from vqa_pipe.heads.contract import Reading as Reading
    from vqa_pipe.heads.data.batches import Batch as Batch
    from vqa_pipe.heads.data.vocabulary import Vocabulary as Vocabulary
    from vqa_pipe.heads.layers.blocks import masked_mean as masked_mean
    from vqa_pipe.heads.layers.language import QuestionEncoder as QuestionEncoder
    from vqa_pipe.heads.layers.vision import VideoEncoder as VideoEncoder

# These are imported when first used, so that an extractor or a reader need not load torch.
_IN_HEADS = {
    "Batch": "data.batches",
    "masked_mean": "layers.blocks",
    "Head": "contract",
    "Reading": "contract",
    "QuestionEncoder": "layers.language",
    "VideoEncoder": "layers.vision",
    "Vocabulary": "data.vocabulary",
}


def __getattr__(name: str) -> Any:
    if name not in _IN_HEADS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"vqa_pipe.heads.{_IN_HEADS[name]}"), name)
