"""Imported regions and extracted frames under the same ids."""

import pytest

import vqa_pipe
from tests.importing.releases import picture, write_tsv
from tests.running import FRAMES, cli, flags, write_corpus


@pytest.fixture
def sources(tmp_path):
    write_corpus(tmp_path / "videos", 1, seconds=2)
    write_tsv(tmp_path / "regions.tsv", {f"000_{frame}": picture(frame) for frame in range(4)})


def test_regions_join_an_extracted_video(sources, tmp_path):
    vqa_pipe.extract("videos", **FRAMES)
    refused = cli("import", "regions.tsv", "--image-fps", 0.5)
    assert refused.exit_code == 2 and "lasts 2 s, not 8 s" in refused.stderr

    assert vqa_pipe.import_features("regions.tsv", image_fps=2).done == 1
    assert vqa_pipe.extract("videos", **FRAMES).already_done == 1
    vqa_pipe.collect_garbage()
    assert vqa_pipe.import_features("regions.tsv", image_fps=2).already_done == 1
    video = vqa_pipe.open_store()["000"]
    assert len(video.frames) == 8 and video.path == str(tmp_path / "videos/000.mp4")
    assert [frame.features.min() for frame in video.regions] == [0, 0, 1, 1, 2, 2, 3, 3]


def test_extracting_never_hides_imported_regions_unasked(sources):
    vqa_pipe.import_features("regions.tsv", image_fps=2)
    refused = cli("extract", "videos", *flags(FRAMES))
    assert refused.exit_code == 2 and "--replace" in refused.stderr
    vqa_pipe.extract("videos", replace=True, **FRAMES)
    vqa_pipe.import_features("regions.tsv", image_fps=2)
    assert vqa_pipe.open_store()["000"].streams.keys() == {"frames", "regions"}
