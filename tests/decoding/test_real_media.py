import numpy as np
import pytest

from tests.decoding.helpers import answer
from vqa_pipe.extractors.view import View
from vqa_pipe.pipeline.decoding.messages import Failed

THUMBNAIL = View(4, short_side=48)
SILENT = {"audio_only.mp4", "cover_art.mp3"}
ROWS = {
    "editlist_discard_keyframe.mp4": 4,
    "fragmented_wrong_duration.mp4": 5,
    "interlaced_raw.h264": 40,
    "resolution_change_vp9.ivf": 80,
    "rotate_180.mov": 1,
    "start_10s.mp4": 16,
    "static_coffee_720p.mp4": 39,
    "two_video_streams.mp4": 52,
    "vfr_extreme.mp4": 35,
}
SHAPES = {"anamorphic_2x1.mp4": (48, 170, 3), "rotate_90.mp4": (85, 48, 3)}


@pytest.mark.parametrize("folder", ["awkward", "natural"])
def test_every_real_video_decodes(data, folder):
    for path in sorted(path for path in (data / folder).iterdir() if path.suffix != ".tsv"):
        stop = 2 if path.name.startswith("long_") else None
        whole, end = answer(path, 0, stop, frames=THUMBNAIL)
        if path.name in SILENT:
            assert end.error.cause == "no video"
            continue
        assert not isinstance(end, Failed), end
        assert len(whole) == ROWS.get(path.name, np.ceil(4 * end.duration)), path
        assert whole[0].rgb.shape == SHAPES.get(path.name, whole[0].rgb.shape), path
