"""What a training can be told, and the table of heads. Importing this loads neither torch nor NumPy."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

from vqa_pipe import plugins
from vqa_pipe.errors import UsageError

# Name -> "module:class", a subclass of `contract.Head`. A module is imported when its head is used.
_BUILT_IN = {
    "timeline": "vqa_pipe.heads.models.timeline:Timeline",
    "tsea": "vqa_pipe.heads.models.tsea:Tsea",
    "stage": "vqa_pipe.heads.models.stage:Stage",
    "st-vqa": "vqa_pipe.heads.models.st_vqa:StVqa",
    "cnn-lstm": "vqa_pipe.heads.models.cnn_lstm:CnnLstm",
    "video-only": "vqa_pipe.heads.models.video_only:VideoOnly",
    "question-only": "vqa_pipe.heads.models.question_only:QuestionOnly",
    "prior-mask": "vqa_pipe.heads.models.prior_mask.model:PriorMask",
    "vqa-plus": "vqa_pipe.heads.models.prior_mask.baselines:VqaPlus",
    "sa-plus": "vqa_pipe.heads.models.prior_mask.baselines:SaPlus",
    "transformer": "vqa_pipe.heads.models.prior_mask.baselines:Transformer",
    "vqa-bow": "vqa_pipe.heads.models.vqa.networks:BagOfWords",
    "vqa-lstm": "vqa_pipe.heads.models.vqa.networks:Lstm",
    "vqa-deeper": "vqa_pipe.heads.models.vqa.networks:DeeperLstm",
    "nearest": "vqa_pipe.heads.models.vqa.nearest:NearestNeighbour",
    "type-prior": "vqa_pipe.heads.models.vqa.guesses:TypePrior",
    "commonest": "vqa_pipe.heads.models.vqa.guesses:Commonest",
    "random": "vqa_pipe.heads.models.vqa.guesses:Random",
    "rock": "vqa_pipe.heads.models.rock.model:Rock",
    "rock-longest": "vqa_pipe.heads.models.rock.baselines:Longest",
    "rock-shortest": "vqa_pipe.heads.models.rock.baselines:Shortest",
    "rock-similarity": "vqa_pipe.heads.models.rock.baselines:Similarity",
    "rock-tfidf": "vqa_pipe.heads.models.rock.baselines:TfIdf",
    "rock-lstm": "vqa_pipe.heads.models.rock.baselines:Lstm",
}


def _adopt(plugin: plugins.Plugin) -> str:
    from vqa_pipe.heads.contract import Head

    head, point = plugin.load(), plugin.entry_point
    with plugin.blamed():
        if not (isinstance(head, type) and issubclass(head, Head)):
            raise TypeError(f"{point.value} is not a subclass of vqa_pipe.extending.Head")
    return f"{point.module}:{point.attr}"


HEADS = plugins.Extensible("heads", _adopt, _BUILT_IN)
TUBER = "tuber"  # it finds action tubes instead of answers

STREAM_KINDS = ("frames", "regions", "motion")

Value = str | int | float | bool

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class TrainSettings:
    """`streams` names kinds; None means all that the videos have. `head_settings` may hold text."""

    head: str = "timeline"
    epochs: int = 30
    batch_size: int | None = None  # None suits it to the table
    learning_rate: float | None = None  # None is the head's own
    patience: int = 8
    seed: int = 0
    device: str = "auto"
    streams: tuple[str, ...] | None = None
    skip_missing: bool = False
    word_vectors: str | None = None  # a GloVe text file
    sentence_encoder: str | None = None  # a Hugging Face name, or a folder
    head_settings: Mapping[str, Value] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.head != TUBER and not HEADS.knows(self.head):
            raise plugins.unknown("head", self.head, [*HEADS.names(), TUBER])
        for name in ("epochs", "batch_size", "patience"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise UsageError(f"--{name.replace('_', '-')} must be at least 1, not {value}")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise UsageError(f"--learning-rate must be above 0, not {self.learning_rate}")
        if not 0 <= self.seed < 2**63:
            raise UsageError(f"--seed must be from 0 to 2^63 - 1, not {self.seed}")
        check_device(self.device)
        if self.streams is not None and not (self.streams and set(self.streams) <= set(STREAM_KINDS)):
            raise UsageError(
                f"--streams takes one or more of {', '.join(STREAM_KINDS)}, not {','.join(self.streams)!r}"
            )


def check_device(device: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", device):
        raise UsageError(f"a head runs on --device auto, cpu, cuda or cuda:N, not {device!r}")


def bounded(default: float, least: float, below: float = math.inf) -> Any:
    """A numeric head setting that lies in [least, below)."""
    return field(default=default, metadata={"bounds": (least, below)})


class KeyFrames(NamedTuple):
    """Frames that are chosen by visual change, and stand in for the events."""

    chosen: int
    shown: int  # evenly spaced among the chosen
    labels: int  # how many of the chosen frames' commonest object names are shown


class View(NamedTuple):
    """What a head is shown beside the question."""

    features: bool = True
    events: bool = True  # if not, each frame stands as an event
    focal: bool = True  # if not, a frame's regions weigh the same
    key_frames: KeyFrames | None = None
    captions: bool = False
    prior: bool = False  # how often training gave each answer to the question's type
    kinds: tuple[str, ...] = STREAM_KINDS  # of the streams whose features it can use


@dataclass(frozen=True)
class Settings:
    """What `--set` can change. A default's type is the setting's."""

    @classmethod
    def parse(cls, given: Mapping[str, Value]) -> Self:
        """Read values as `--set KEY=VALUE` or a run's JSON gives them."""
        known = {each.name: each for each in fields(cls)}
        values = {}
        for key, value in given.items():
            try:
                if key not in known:
                    raise ValueError(f"there is no such setting{_meant(key, known)}")
                values[key] = _convert(str(value), known[key].default, known[key].metadata.get("bounds"))
            except ValueError as error:
                listing = ", ".join(f"{name}={each.default}" for name, each in known.items())
                raise UsageError(
                    f"--set {key}={value}: {error}. The settings and their defaults: {listing}"
                ) from None
        return cls(**values)


@dataclass(frozen=True)
class HeadSettings(Settings):
    """The settings of every QA head. A head adds its own in a subclass."""

    LEARNING_RATE: ClassVar[float] = 3e-3
    MODELS: ClassVar[tuple[str, ...]] = ()  # the settings that name a pretrained model
    SOURCES: ClassVar[tuple[str, ...]] = ()  # those that name data, which `evaluate` and `ask` may replace

    hidden: int = bounded(64, 2)
    kernel: int = bounded(3, 1)
    dropout: float = bounded(0.1, 0, 1)
    question_dropout: float = bounded(0.0, 0, 1)
    feature_dropout: float = bounded(0.5, 0, 1)
    stream_dropout: float = bounded(0.6, 0, 1)
    max_frames: int = bounded(128, 1)
    max_regions: int = bounded(16, 1)
    max_events: int = bounded(32, 1)
    max_words: int = bounded(32, 1)
    max_answers: int = bounded(10_000, 1)
    mask: bool = False
    together: int = bounded(8, 1)  # more would encode fewer videos per epoch, but make a batch less varied
    cache_mb: int = bounded(2048, 0)
    min_steps: int = bounded(20, 1)
    weight_decay: float = bounded(0.05, 0)
    label_smoothing: float = bounded(0.1, 0, 1)
    averaging: float = bounded(0.99, 0, 1)

    @property
    def view(self) -> View:
        return View()

    def with_sources(self, given: Mapping[str, Value]) -> Self:
        if fixed := given.keys() - self.SOURCES:
            free = f"only {', '.join(self.SOURCES)}" if self.SOURCES else "no setting of this head"
            raise UsageError(f"--set {min(fixed)}: {free} can change after training")
        return self.parse({**asdict(self), **given})


@dataclass(frozen=True)
class FrameSettings(HeadSettings):
    """For the paper's baselines, which know neither events nor focal attention."""

    @property
    def view(self) -> View:
        return View(events=False, focal=False)


@dataclass(frozen=True)
class BlindSettings(HeadSettings):
    @property
    def view(self) -> View:
        return View(features=False)


def _meant(key: str, known: Iterable[str]) -> str:
    if key.replace("-", "_") in TrainSettings.__annotations__:
        return f"; use --{key.replace('_', '-')}"
    near = difflib.get_close_matches(key, known, n=1)
    return f"; the nearest is {near[0]}" if near else ""


def _convert(text: str, default: Any, bounds: tuple[float, float] | None) -> Any:
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        if text.lower() not in _TRUTH:
            raise ValueError("it takes true or false")
        return _TRUTH[text.lower()]
    try:
        number = type(default)(text)
    except ValueError:
        raise ValueError(f"it takes a {'whole number' if isinstance(default, int) else 'number'}") from None
    least, below = bounds or (-math.inf, math.inf)
    if not least <= number < below:
        raise ValueError(f"it must be at least {least}" + (f" and below {below}" if below < math.inf else ""))
    return number
