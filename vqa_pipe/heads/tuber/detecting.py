"""A trained TubeR, run over whole videos."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.devices import choose_device
from vqa_pipe.heads.run import RECORD, damaged, read_run_and_weights
from vqa_pipe.heads.tuber.grids import Grids
from vqa_pipe.heads.tuber.linking import Tubelets, link
from vqa_pipe.heads.tuber.losses import probabilities
from vqa_pipe.heads.tuber.model import Tuber
from vqa_pipe.heads.tuber.settings import TubeSettings
from vqa_pipe.heads.tuber.targets import frame_offsets
from vqa_pipe.manifests.tube import Tube
from vqa_pipe.manifests.video import Video

WINDOWS_AT_ONCE = 8


class Detector:
    """A run, loaded once to detect in any of `videos`."""

    def __init__(self, folder: Path, videos: Mapping[str, Video], device: str = "auto") -> None:
        chosen = choose_device(device)
        record, weights = read_run_and_weights(folder)
        self.digest = hashlib.sha256(weights).hexdigest()
        self._classes = record.vocabulary.answers
        try:
            settings = TubeSettings.parse(record.settings.head_settings)
            self._model = Tuber(settings, record.context["grid"], len(self._classes))
            self._model.load_state_dict(safetensors.torch.load(weights))
        except UsageError as error:
            raise VqaPipeError(f"this release of vqa-pipe cannot use the run {folder}: {error}") from None
        except (LookupError, RuntimeError, SafetensorError, TypeError):
            raise damaged(folder, f"its weights do not fit the model that {RECORD} describes") from None
        self._model.to(chosen).eval()
        self._grids = Grids(videos, settings, chosen)

    def tubes(self, video: Video) -> Iterator[Tube]:
        return find_tubes(self._model, self._grids, video, self._classes)


def find_tubes(model: Tuber, grids: Grids, video: Video, classes: Sequence[str]) -> Iterator[Tube]:
    """Each tube as it ends, however faint."""
    recipe, settings = video.stream("motion").recipe, model.settings
    step = recipe["window"] / recipe["fps"] / settings.frames
    return link(tubelets_of(model, grids, video), classes, step, video.duration, settings.max_gap)


def tubelets_of(model: Tuber, grids: Grids, video: Video) -> Iterator[Tubelets]:
    motion, offsets = video.stream("motion"), frame_offsets(video, model.settings.frames)
    for first in range(0, video.grid.shape[0], WINDOWS_AT_ONCE):
        starts = motion.read("spans", slice(first, first + WINDOWS_AT_ONCE))[:, 0]
        with torch.inference_mode():
            guess = model(grids.batch([(video.video_id, first + at) for at in range(len(starts))])).guesses[
                -1
            ]
            switch = torch.ones_like(guess.boxes[..., 0]) if guess.switch is None else guess.switch.sigmoid()
            found = [
                each.cpu().numpy() for each in (guess.boxes, switch, probabilities(guess, model.settings))
            ]
        yield from map(Tubelets, starts[:, None] + offsets, *found)
