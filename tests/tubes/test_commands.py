import json
import pickle
import shutil

import numpy as np
import pytest

import vqa_pipe
from tests.running import cli
from tests.tubes import toys

BRIEF = {
    "epochs": 2,
    "head_settings": toys.SMALL | {"min_steps": 2, "feature_dropout": 0.2},
    "batch_size": 32,
}


def test_it_learns_who_does_what_where_and_when(toy, run):
    result = json.loads(cli("evaluate", toy.table, "--run", run, "--store", toy.store, "--json").stdout)
    assert (result["split"], result["videos"], result["used_for_training"]) == ("test", 6, [])
    assert result["score"] > 80 and result["frame_map"] > 80
    assert max(result["boundary_error"][side] for side in ("start", "end")) < 0.15
    shown = cli("evaluate", toy.table, "--run", run, "--store", toy.store, "--split", "val").stdout
    assert "video mAP at IoU 0.5" in shown and "used for early stopping: v26, v27, v28 and 1 more" in shown


def test_written_detections_score_as_the_run_does(toy, run, tmp_path):
    saved, detected = tmp_path / "saved.json", tmp_path / "detected.json"
    expected = vqa_pipe.evaluate(toy.table, toy.store, run=run, save_predictions=saved)
    assert cli("detect", run, "--store", toy.store, "--out", detected, "--min-score", 0).exit_code == 0
    for file in (saved, detected):
        found = vqa_pipe.evaluate(toy.table, predictions=file)
        assert [found["score"], found["frame_map"]] == pytest.approx(
            [expected["score"], expected["frame_map"]], abs=0.1
        )


def test_frames_of_a_pickle_are_timed_by_the_stored_video(toy, run, tmp_path):
    """The toy videos have 16 frames a second, and the file does not say so."""

    def entry(tube):
        corners = tube.boxes * [320, 240, 320, 240]
        xywh = np.hstack([corners[:, :2] + 1, corners[:, 2:] - corners[:, :2]])
        return {
            "label": toys.CLASSES.index(tube.label),
            "sf": 16 * tube.start,
            "ef": 16 * tube.end + 1,
            "boxes": xywh,
        }

    content = {
        f"{label}/{name}": {"numf": 64, "annotations": [entry(each) for each in tubes]}
        for name, tubes in list(toy.videos.items())[-16:]
        for label in {each.label for each in tubes}
        if tubes[0].label == tubes[1].label
    }
    (tmp_path / "pyannot.pkl").write_bytes(pickle.dumps(content))
    result = vqa_pipe.evaluate(
        tmp_path / "pyannot.pkl", toy.store, run=run, save_predictions=tmp_path / "a.json"
    )
    assert result["score"] > 80 and "ACT" in result["metric"]
    again = vqa_pipe.evaluate(tmp_path / "pyannot.pkl", predictions=tmp_path / "a.json")
    assert again["score"] == pytest.approx(result["score"])


def test_ava_trains_several_labels_on_cut_videos(toy, tmp_path):
    truth = toys.write_ava(tmp_path / "gt.csv", toy.videos, first_second=900, also=[7])
    settings = toys.SMALL | {"context": "none", "min_steps": 100}
    run, saved, detected = tmp_path / "run", tmp_path / "saved.csv", tmp_path / "detected.csv"
    record = vqa_pipe.train(truth, run, toy.store, epochs=1, learning_rate=0.01, head_settings=settings)
    assert record.settings.head_settings["labels"] == "multi" and record.metrics["validation_held_out"]
    result = vqa_pipe.evaluate(truth, toy.store, run=run, save_predictions=saved)
    assert result["by_class"].keys() == {"1", "2", "7"} and result["score"] > 70
    vqa_pipe.detect(run, store=toy.store, out=detected, min_score=0, first_second=900)
    assert detected.read_text() == saved.read_text()
    assert vqa_pipe.evaluate(truth, predictions=saved)["score"] == pytest.approx(result["score"], abs=0.1)


def test_a_stopped_training_goes_on_to_the_same_weights(toy, tmp_path):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vqa_pipe.train(toy.table, tmp_path / "resumed", toy.store, on_epoch=stop, **BRIEF)
    for name in ("resumed", "whole"):
        vqa_pipe.train(toy.table, tmp_path / name, toy.store, **BRIEF)
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in ("resumed", "whole")}) == 1
    other = toys.write_table(tmp_path / "other.csv", dict(list(toy.videos.items())[:3]))
    with pytest.raises(vqa_pipe.VqaPipeError, match="other tubes"):
        vqa_pipe.train(other, tmp_path / "whole", toy.store, **BRIEF)


def test_kept_tubes_are_read_back_until_their_video_changes(toy, run, tmp_path):
    store = shutil.copytree(toy.store, tmp_path / "store")
    with pytest.raises(vqa_pipe.VqaPipeError, match="detect RUN --keep"):
        vqa_pipe.open_store(store)["v30"].tubes  # noqa: B018
    vqa_pipe.detect(run, "v30", store, keep=True, min_score=1)
    assert vqa_pipe.open_store(store)["v30"].tubes == []

    found = vqa_pipe.detect(run, store=store, keep=True)["v30"]
    kept = vqa_pipe.open_store(store)["v30"].tubes
    assert len(kept) == len(found) >= 2
    for ours, theirs in zip(kept, sorted(found, key=lambda tube: tube.start), strict=True):
        assert ours.label == theirs.label
        assert all(
            np.array_equal(getattr(ours, name), getattr(theirs, name))
            for name in ("times", "boxes", "scores")
        )
    status = vqa_pipe.status(store)
    assert (status["videos"]["done"], status["lacking_a_stream"], vqa_pipe.verify(store).damaged) == (
        36,
        0,
        {},
    )

    toys.write_store(store, {"v30": []}, fingerprint="edited")
    assert [("tubes" in vqa_pipe.open_store(store)[each].streams) for each in ("v30", "v31")] == [False, True]


def test_an_id_stays_text_in_the_csv(run, toy, tmp_path):
    videos = {"=1+1": toy.videos["v00"]}
    vqa_pipe.detect(run, store=toys.write_store(tmp_path / "store", videos), out=tmp_path / "found.csv")
    assert (tmp_path / "found.csv").read_text().startswith("'=1+1,")
    truth = toys.write_ava(tmp_path / "gt.csv", videos)
    assert vqa_pipe.evaluate(truth, predictions=tmp_path / "found.csv")["without_predictions"] == []


def test_mistakes_name_the_way_out(toy, run, tmp_path):
    pooled = toys.write_store(tmp_path / "pooled", toy.videos, recipe={"kind": "motion", "model": "toy"})
    partial = toys.write_store(tmp_path / "partial", {"v00": toy.videos["v00"]})
    train, store = ("train", toy.table, "--out", tmp_path / "run"), ("--store", toy.store)
    for arguments, code, advice in [
        ((*train, "--store", pooled), 1, "--motion toy --motion-grid --motion-as grid"),
        (("detect", run, "v00", "--store", pooled), 1, "--motion toy --motion-grid"),
        ((*train, "--store", partial), 1, "29 of 30 videos"),
        ((*train, *store, "--head", "tsea"), 2, "--head tuber"),
        ((*train, *store, "--set", "context=far"), 2, "none or short or long"),
        (("ask", run, "v00", "what?", *store), 2, "vqa-pipe detect"),
        (("detect", run, "nowhere", *store), 1, "no video 'nowhere'"),
        (("detect", run, "v00", *store, "--out", tmp_path / "tubes.txt"), 2, ".json or .csv"),
        (("detect", run, "v00", *store, "--out", run / "run.json"), 2, "would overwrite"),
        (("detect", run, "v00", *store, "--draw", tmp_path / "a.mp4"), 1, "cannot look at video"),
        (
            ("evaluate", toy.table, "--run", run, *store, "--save-predictions", toy.table),
            2,
            "would overwrite",
        ),
        (("extract", tmp_path, "--preset", "light", "--motion-grid"), 2, "needs a 3D-CNN"),
    ]:
        result = cli(*arguments)
        assert (result.exit_code, advice in result.stderr) == (code, True), result.stderr
    assert not (tmp_path / "run").exists()
