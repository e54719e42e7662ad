"""What users stored with an earlier release opens whole. `record.py` made each version's folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import vqa_pipe
from tests.released.record import answers, arrays
from tests.running import FRAMES_AND_REGIONS, write_corpus


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*")), ids=lambda folder: folder.name)
def released(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "released")


def test_the_store_reads_as_it_did(released):
    found, expected = arrays(released), np.load(released / "arrays.npz")
    assert found.keys() == expected.keys()
    for name, values in found.items():
        np.testing.assert_array_equal(values, expected[name], name, strict=True)
    assert list(vqa_pipe.open_store(released / "store").failures) == ["broken"]
    assert not vqa_pipe.verify(released / "store").damaged


def test_the_store_takes_more_videos(released, tmp_path):
    before = arrays(released)
    videos = write_corpus(tmp_path / "videos", 1, first=3)
    assert vqa_pipe.extract(videos, released / "store", **FRAMES_AND_REGIONS).done == 1
    segmented = vqa_pipe.segment(released / "store", min_score=0)
    assert (segmented.done, segmented.already_done) == (1, 3)
    assert arrays(released).keys() > before.keys()


def test_every_run_answers_as_it_did(released):
    expected = json.loads((released / "answers.json").read_text())
    assert answers(released) == {head: pytest.approx(each, abs=0.01) for head, each in expected.items()}


def test_tuber_finds_the_tubes_that_it_kept(released):
    found = vqa_pipe.detect(released / "tuber", store=released / "grids")
    assert any(found.values())
    for video_id, video in vqa_pipe.open_store(released / "grids").items():
        for kept, again in zip(video.tubes, found[video_id], strict=True):
            assert kept.label == again.label
            np.testing.assert_allclose(kept.boxes, again.boxes, atol=0.01)
