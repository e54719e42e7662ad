"""What the paper's model and its baselines have in common: they see key frames."""

from dataclasses import dataclass

from vqa_pipe.heads.settings import HeadSettings, KeyFrames, View, bounded


@dataclass(frozen=True)
class KeyFrameSettings(HeadSettings):
    key_frames: int = bounded(40, 1)
    max_frames: int = bounded(16, 1)
    max_regions: int = bounded(36, 1)
    labels: int = bounded(96, 1)

    @property
    def view(self) -> View:
        return View(focal=False, key_frames=KeyFrames(self.key_frames, self.max_frames, self.labels))
