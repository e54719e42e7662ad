"""What `--set` can change in TubeR. The paper's ablations are among them."""

from dataclasses import dataclass
from typing import ClassVar

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.settings import Settings, bounded

CHOICES = {
    "query": ("tubelet", "single"),
    "attention": ("tubelet", "full"),
    "context": ("none", "short", "long"),
    "labels": ("auto", "single", "multi"),
}


@dataclass(frozen=True)
class TubeSettings(Settings):
    LEARNING_RATE: ClassVar[float] = 2e-3
    BATCH_SIZE: ClassVar[int] = 8

    query: str = "tubelet"  # an embedding for each frame, or a single one for the whole tubelet
    attention: str = "tubelet"  # among the queries: spatial and then temporal, or all at once
    switch: bool = True
    context: str = "long"
    guided: bool = True  # by the cells' votes; see `guide`
    labels: str = "auto"

    queries: int = bounded(8, 1, 1000)
    frames: int = bounded(8, 1, 17)  # boxes in a tubelet; a window has 16 pictures
    time_pool: int = bounded(1, 1)  # how many of the grid's steps are averaged into one
    space_pool: int = bounded(2, 1)  # cells along each side of a token
    neighbours: int = bounded(3, 1, 1000)  # windows of long-term context on each side
    long_tokens: int = bounded(16, 2, 10_000)  # after the first compression; the second leaves a quarter

    hidden: int = bounded(64, 8, 10_000)
    heads: int = bounded(4, 1)
    encoder_layers: int = bounded(1, 0, 100)
    decoder_layers: int = bounded(2, 1, 100)
    dropout: float = bounded(0.0, 0, 1)
    feature_dropout: float = bounded(0.3, 0, 1)

    switch_weight: float = bounded(1.0, 0)
    class_weight: float = bounded(5.0, 0)
    box_weight: float = bounded(2.0, 0)
    giou_weight: float = bounded(2.0, 0)
    vote_weight: float = bounded(1.0, 0)

    max_gap: float = bounded(0.4, 0, 3600)  # seconds that a tube may go unseen

    cache_mb: int = bounded(2048, 0)
    min_steps: int = bounded(20, 1)
    weight_decay: float = bounded(0.05, 0)
    averaging: float = bounded(0.99, 0, 1)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise UsageError(f"--set {name}={getattr(self, name)}: it takes {' or '.join(choices)}")
        if self.hidden % self.heads:
            raise UsageError(f"--set hidden={self.hidden}: it must be a multiple of heads={self.heads}")
