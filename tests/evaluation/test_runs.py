import json
from pathlib import Path

import pytest

import vqa_pipe
from tests.evaluation.test_predictions import asked, write_json
from tests.importing.releases import picture, write_tsv
from tests.running import cli

TRAIN, VAL, TEST, UNSEGMENTED, ABSENT = (
    f"FloorPlan{room}_physics_{n}" for n, room in enumerate((1, 2, 1, 3, 3))
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, one_thread):
    folder = tmp_path_factory.mktemp("trained")
    options = {"store": folder / "features.zarr", "run": folder / "run"}

    def add(*video_ids, id_prefix=""):
        frames = {f"{name}_{frame}": picture(frame) for name in video_ids for frame in range(4)}
        vqa_pipe.import_features(
            write_tsv(folder / "f.tsv", frames),
            options["store"],
            image_fps=1,
            model="BUTD",
            id_prefix=id_prefix,
        )

    add(TRAIN, VAL, TEST)
    add("ZJL1", id_prefix="test/")
    vqa_pipe.segment(options["store"], method="windows", window=2)
    add(UNSEGMENTED)
    for split, ids in {"train": [TRAIN], "val": [VAL], "test": [TEST, UNSEGMENTED, ABSENT]}.items():
        write_json(folder / f"{split}_full_question.json", [asked(each, "opening fridge") for each in ids])
    vqa_pipe.train(folder, options["run"], options["store"], epochs=2)
    return folder, options


def test_videos_that_cannot_be_answered_are_wrong(trained):
    folder, options = trained
    result = vqa_pipe.evaluate(folder, save_predictions="saved.json", **options)
    assert result["score"] == pytest.approx(100 / 3)
    assert result["missing_video"] == {"questions": 1, "videos": [ABSENT]}
    assert result["lacking_stream"] == {"questions": 1, "videos": [UNSEGMENTED]}
    assert result["used_for_training"]["questions"] == 0
    assert (list(result["by_events"]), result["events_from"]) == (["2", "unknown"], {"stored events": 1})
    saved = json.loads(Path("saved.json").read_text())
    assert saved == [{"question_id": f"{TEST}_QueryEvent", "answer": "opening fridge"}]
    assert vqa_pipe.evaluate(folder, predictions="saved.json")["score"] == result["score"]


def test_the_report_names_models_and_leaks(trained):
    folder, options = trained
    output = cli(
        "evaluate", folder, "--run", options["run"], "--store", options["store"], "--split", "all"
    ).stdout
    assert "detector BUTD" in output
    assert f"used for training: 1 question about {TRAIN}" in output
    assert f"used for early stopping: 1 question about {VAL}" in output


def test_questions_without_answers_are_answered(trained):
    Path("blind.csv").write_text(f"video_id,question\n{TEST},what happened\n")
    assert vqa_pipe.evaluate("blind.csv", save_predictions="saved.csv", **trained[1])["score"] is None
    assert "opening fridge" in Path("saved.csv").read_text()


def test_a_dataset_finds_its_videos_and_keeps_its_own_ids(trained):
    asked = ",what happened,closing door,opening fridge,nothing" * 5
    Path("test.txt").write_text(f"ZJL1{asked}\nZJL2{asked}\n")
    result = vqa_pipe.evaluate("test.txt", save_predictions="submit.txt", **trained[1])
    assert (result["score"], result["missing_video"]["videos"]) == (50, ["ZJL2"])
    assert Path("submit.txt").read_text().splitlines()[0] == "ZJL1" + ",what happened,opening fridge" * 5


def test_saved_predictions_never_replace_the_run(trained):
    folder, options = trained
    with pytest.raises(vqa_pipe.VqaPipeError, match="would overwrite"):
        vqa_pipe.evaluate(folder, save_predictions=options["run"] / "run.json", **options)
