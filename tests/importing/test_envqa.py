import json

import numpy as np
import pytest

import vqa_pipe
from tests.importing.releases import edit_json, write_envqa
from tests.running import cli

h5py = pytest.importorskip("h5py")

WHOLE, CUT = "FloorPlan1_physics_01", "FloorPlan1_physics_01_1Step_01"
CLIPS, SEGMENTS = "env_qa_video_annotations_v1.json", "env_qa_full_predicted_segment.json"


@pytest.fixture
def release(tmp_path):
    write_envqa(tmp_path / "release")
    return tmp_path / "release"


def test_regions_and_events_are_those_of_the_release(tmp_path):
    features = write_envqa(tmp_path / "release")
    assert "Imported 4 videos" in cli("import", "release").stdout
    store = vqa_pipe.open_store()
    video = store[WHOLE]
    assert video.times.tolist() == [k / 4 for k in range(8)]
    assert video.regions[5].labels == ["tv stand", "faucet", "whole image"]
    np.testing.assert_allclose(video.regions[5].boxes[0], [0.45, 0, 0.55, 0.25])
    np.testing.assert_allclose(store[CUT].regions[0].features, features[2, [1, 2, 0]], atol=1e-3)
    assert video.events.tolist() == [[0, 1], [1, 2]]
    assert video.event_objects == [["counter top"], ["tv stand"]]
    np.testing.assert_allclose(video.pooled, features[:8, :2].mean(axis=1), atol=2e-3)
    assert not vqa_pipe.verify().damaged


def test_a_rerun_writes_only_what_changed(release):
    first = vqa_pipe.import_features(release)
    assert vqa_pipe.import_features(release).already_done == 4
    with h5py.File(release / "env_qa_objects.h5", "r+") as file:
        file["features"][8:] = 2
    again = vqa_pipe.import_features(release)
    assert (again.done, again.already_done, again.events) == (2, 2, first.events)
    assert (vqa_pipe.open_store()["FloorPlan2_physics_01"].pooled == 2).all()

    edit_json(release / SEGMENTS, lambda clips: clips[WHOLE].update(annotations=[{"segment_frame": [2, 99]}]))
    assert vqa_pipe.import_features(release).done == 0
    assert vqa_pipe.open_store()[WHOLE].events.tolist() == [[0, 0.5], [0.5, 2]]


def test_a_rerun_repairs_damage(release, tmp_path):
    vqa_pipe.import_features(release)
    for shard in tmp_path.glob("features.zarr/regions/*/features/c*"):
        shard.unlink()
    assert vqa_pipe.import_features(release).done == 4
    assert not vqa_pipe.verify().damaged
    assert len(vqa_pipe.open_store()[WHOLE].events) == 2


def test_gaps_in_the_release_are_counted(release):
    edit_json(release / CLIPS, lambda clips: clips.update(FloorPlan9_physics_01={"frame_ids": ["unknown"]}))
    edit_json(release / "img_id2pos.json", lambda rows: rows.pop(f"{WHOLE}_0001"))
    edit_json(release / SEGMENTS, lambda clips: clips.pop(CUT))
    result = cli("import", release)
    assert result.exit_code == 0
    assert "1 clip left out" in result.stderr and "1 clip taken as one event" in result.stderr
    video = vqa_pipe.open_store()[WHOLE]
    assert video.times[:2].tolist() == [0, 0.5]
    assert video.events[0].tolist() == [0, 1.25]  # segments count the frames that have features


def test_without_segments_the_store_can_be_segmented(release):
    (release / SEGMENTS).unlink()
    assert vqa_pipe.import_features(release).events is None
    assert vqa_pipe.segment().done == 4


def test_a_bad_clip_fails_alone(release):
    edit_json(release / "img_id2pos.json", lambda rows: rows.update({f"{WHOLE}_0001": 99}))
    result = cli("import", release)
    assert result.exit_code == 1 and "names row 99 of 16" in result.stderr
    assert vqa_pipe.status()["videos"] == {"done": 3, "failed": 1}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("img_id2pos.json", None, "has no img_id2pos.json"),
        ("img_id2pos.json", '{"a": "b"}', "must map each frame's id"),
        ("env_qa_objects.h5", "<html>", "as HDF5"),
        (CLIPS, '{"a": {"frame_ids": 3}}', "the clip 'a' must hold"),
        (SEGMENTS, '{"a": ', "invalid JSON"),
        ("dict_object_name.json", "{}", "must list names"),
    ],
)
def test_a_bad_file_is_named(release, tmp_path, file, content, message):
    (release / file).write_text(content) if content else (release / file).unlink()
    result = cli("import", release)
    assert result.exit_code and file in result.stderr and message in result.stderr
    assert not (tmp_path / "features.zarr").exists()


def test_train_and_ask_without_extracting(release, tmp_path, one_thread):
    vqa_pipe.import_features(release)
    questions = [
        {
            "question_id": f"{clip}_01",
            "video_id": clip,
            "question": "what happened",
            "question_type": "QueryEvent",
        }
        | {"answer": answer}
        for clip, answer in ((WHOLE, "opening fridge"), (CUT, "moving cd to tv stand"))
    ]
    (release / "train_full_question.json").write_text(json.dumps(questions))
    assert cli("train", release, "--out", "run", "--epochs", 1).exit_code == 0
    assert cli("ask", "run", WHOLE, "what happened").exit_code == 0
    (tmp_path / "new.mp4").touch()
    result = cli("ask", "run", "new.mp4", "what happened")
    assert result.exit_code == 1 and "trained on imported features" in result.stderr
