"""Key frames, and prior-MASK's attentions over them."""

import math

import numpy as np
import pytest

from tests.heads.synthetic import LOOKS, Metered, fit, make_video, naming_task, score_on
from vqa_pipe.errors import UsageError
from vqa_pipe.heads.data.key_frames import key_spans
from vqa_pipe.heads.data.rows import Excerpt, row_spans
from vqa_pipe.heads.data.samples import Samples
from vqa_pipe.heads.data.vocabulary import Vocabulary
from vqa_pipe.heads.models.prior_mask.settings import KeyFrameSettings

ATTENTIONS = ("temporal", "attribute", "spatial")


def spans_of(video, limit, start=0, end=math.inf):
    return key_spans(video, {"frames": row_spans(video, "frames")}, Excerpt("v", start, end), limit)


@pytest.mark.parametrize("seed", range(10))
def test_key_spans_tile_the_excerpt(seed):
    rng = np.random.default_rng(seed)
    video = make_video("v", rng.integers(4, size=rng.integers(2, 200)), rng)
    limit, (start, end) = rng.integers(1, 50), np.sort(rng.uniform(0, video.duration, 2))
    spans = spans_of(video, limit, start, end)
    assert len(spans) == min(limit, math.ceil(4 * end) - math.floor(4 * start))
    assert (spans[0, 0], spans[-1, 1]) == (start, end)
    assert (spans[1:, 0] == spans[:-1, 1]).all() and (spans[:, 1] > spans[:, 0]).all()


def test_key_frames_gather_where_the_picture_changes():
    video = make_video("v", [0] * 60, np.random.default_rng(0))
    shown = np.zeros(240, int)
    shown[200:220] = np.arange(20) % 4
    video.streams["frames"].arrays["features"] = LOOKS[shown]
    starts = spans_of(video, 10)[:, 0]
    assert ((starts >= 50) & (starts <= 55)).sum() >= 8


def test_a_long_video_gives_16_frames_and_its_commonest_labels_from_few_reads():
    video = make_video("v", [2, 2, 2, 1] * 900, np.random.default_rng(0), ("frames", "regions"))
    arrays = video.streams["frames"].arrays
    arrays["features"] = meter = Metered(np.tile(arrays["features"], 512))
    vocabulary = Vocabulary(["bear", "knife", "teddy"], ["yes"])
    samples = Samples({"v": video}, ["frames", "regions"], vocabulary, KeyFrameSettings(labels=2))
    sample = samples[Excerpt("v", 0, math.inf)]
    assert len(sample.events) == len(sample.tracks["frames"].features) == 16
    assert sample.labels.names[0].tolist() == [3, 1, 0] and len(sample.labels.counts) == 2
    assert meter.rows_read <= 512 + 16


@pytest.mark.parametrize("alone", ATTENTIONS)
def test_each_attention_learns_alone(tmp_path, alone):
    questions, videos = naming_task(kinds=("frames", "regions"), seconds=6.0)
    settings = {name: name == alone for name in ATTENTIONS}
    fit(questions, videos, tmp_path, head="prior-mask", head_settings=settings)
    assert score_on("test", questions, videos, tmp_path)["score"] >= 85


def test_labels_alone_need_regions(tmp_path):
    with pytest.raises(UsageError, match="regions stream"):
        fit(*naming_task(), tmp_path, head="prior-mask", head_settings={"temporal": False, "spatial": False})
