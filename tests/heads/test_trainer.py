import json
import time
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.heads.synthetic import FEATURES, THINGS, contents, fit, make_video, naming_task, score_on
from vqa_pipe.errors import MissingStreamError, UsageError, VqaPipeError
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.heads.data.batches import Collator
from vqa_pipe.heads.run import read_run
from vqa_pipe.heads.training.optimiser import Optimiser
from vqa_pipe.manifests.questions import Question


def test_the_seed_alone_decides_the_run(tmp_path):
    questions, videos = naming_task(kinds=("frames", "regions"))
    for name, seed, cache_mb in [("a", 1, 64), ("b", 1, 64), ("uncached", 1, 0), ("other", 2, 64)]:
        torch.rand(1)
        before = torch.get_rng_state()
        fit(questions, videos, tmp_path / name, epochs=1, seed=seed, head_settings={"cache_mb": cache_mb})
        assert torch.equal(torch.get_rng_state(), before)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    weights = {path.parent.name: path.read_bytes() for path in tmp_path.glob("*/*.safetensors")}
    assert weights["a"] == weights["uncached"] != weights["other"]


def test_the_history_tells_waiting_for_data_from_computing(tmp_path, monkeypatch):
    now = [0]

    def taking(seconds, function):
        def slow(*arguments):
            now[0] += seconds
            return function(*arguments)

        return slow

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(Collator, "_batch", taking(1, Collator._batch))
    monkeypatch.setattr(Optimiser, "step", taking(7, Optimiser.step))
    fit(*naming_task(), tmp_path, epochs=2, head_settings={"min_steps": 3})
    history = read_run(tmp_path).metrics["history"]
    seconds = [[each[f"{part}_seconds"] for part in ("data", "compute", "validation")] for each in history]
    assert seconds == [[3, 21, 1]] * 2


def test_test_rows_change_nothing(tmp_path):
    questions, videos = naming_task()
    fit([each for each in questions if each.split != "test"], videos, tmp_path / "a", epochs=1)
    fit([*questions, Question("absent", "New words?", None, "test")], videos, tmp_path / "b", epochs=1)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_stops_early_and_saves_the_kept_epoch(tmp_path):
    questions, videos = naming_task(200)
    # Validation contradicts training, so it gets worse the more the head learns.
    wrong = dict(zip(THINGS, THINGS[::-1], strict=True))
    questions = [replace(q, answer=wrong[q.answer]) if q.split == "val" else q for q in questions]
    questions += [q for q in questions if q.split == "val"] * 9  # or the fall would pass for noise
    epochs = []
    record = fit(
        questions, videos, tmp_path / "a", epochs=50, patience=3, learning_rate=2e-4, on_epoch=epochs.append
    )
    best = record.metrics["best_epoch"]
    assert best < len(epochs) == len(record.metrics["history"]) == 4
    assert record.metrics["validation_score"] == score_on("val", questions, videos, tmp_path / "a")["score"]
    fit(questions, videos, tmp_path / "b", epochs=best, learning_rate=2e-4)
    assert contents(tmp_path / "a")["weights.safetensors"] == contents(tmp_path / "b")["weights.safetensors"]


def test_one_unanswerable_validation_question_does_not_spoil_the_run(tmp_path):
    questions, videos = naming_task()
    questions = [each for each in questions if each.split != "val"] + [Question("v1", "What?", "yak", "val")]
    record = fit(questions, videos, tmp_path, epochs=6, patience=4)
    assert record.metrics["validation_score"] == 0
    assert "yak" not in record.vocabulary.answers
    assert score_on("test", questions, videos, tmp_path)["score"] == 100


@pytest.mark.parametrize("named_by", ["recording", "path"])
def test_validation_is_held_out_by_recording(tmp_path, named_by):
    rng = np.random.default_rng(0)
    questions, videos = [], {}
    for number in range(40):
        name, source = f"v{number}", f"tape{number % 4}"
        videos[name] = make_video(name, [0], rng, path=source if named_by == "path" else name)
        questions.append(
            Question(name, "Which?", source, recording=source if named_by == "recording" else None)
        )
    record = fit(questions, videos, tmp_path, epochs=1)
    assert record.metrics["validation_held_out"]
    assert record.metrics["counts"] == {"train": 30, "validation": 10, "skipped": 0}
    assert len(record.vocabulary.answers) == 3
    assert len({int(name[1:]) % 4 for name in record.videos["val"]}) == 1
    assert sorted(record.videos["train"] + record.videos["val"]) == sorted(videos)


def test_a_tiny_table_is_learnt_whole(tmp_path):
    videos = {"v": make_video("v", [0, 1], np.random.default_rng(0))}
    questions = [Question("v", "Who?", "Ada"), Question("v", "在哪里", "厨房"), Question("v", "?", "no")]
    record = fit(questions, videos, tmp_path)
    assert record.metrics["validation_score"] is None
    assert [each.text for each in Answerer(tmp_path).answer(questions, videos)] == ["Ada", "厨房", "no"]


def test_the_run_keeps_only_the_streams_used(tmp_path):
    questions, videos = naming_task(kinds=("frames", "regions", "motion"))
    record = fit(questions, videos, tmp_path, epochs=1, streams=("motion", "frames"))
    assert record.features == {kind: FEATURES[kind] for kind in ("frames", "motion", "events")}
    assert record == read_run(tmp_path)
    assert json.loads(json.dumps(record.metrics)) == record.metrics


def test_missing_videos_stop_training_unless_skipped(tmp_path):
    questions, videos = naming_task(kinds=("frames", "motion"))
    for name in ("v1", "v2", "v3", "v4"):
        del videos[name]
    with pytest.raises(
        VqaPipeError, match=r"4 of 32 questions .* 'v1', 'v2', 'v3' and 1 more.*--skip-missing"
    ):
        fit(questions, videos, tmp_path / "run")
    assert not (tmp_path / "run").exists()
    del videos["v7"].streams["motion"]
    assert fit(questions, videos, tmp_path, epochs=1, skip_missing=True).metrics["counts"]["skipped"] == 5


@pytest.mark.parametrize(("kind", "command"), [("motion", "extract --motion"), ("events", "segment")])
def test_a_missing_stream_names_the_command(tmp_path, kind, command):
    questions, videos = naming_task(kinds=("frames", "motion"))
    del videos["v2"].streams[kind]
    with pytest.raises(MissingStreamError, match=f"1 of 32 .*'v2'; run `vqa-pipe {command}"):
        fit(questions, videos, tmp_path)
    for video in videos.values():
        video.streams.pop(kind, None)
    with pytest.raises(MissingStreamError, match=f"32 of 32 .*`vqa-pipe {command}[^,]*$"):
        fit(questions, videos, tmp_path, streams=("frames", "motion"), skip_missing=True)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (Question("v0", "What?", "cup", "val"), "no questions in the train split"),
        (Question("v0", "What?"), "has no answer"),
        (Question("v0", "What?", "cup", choices=("a", "b")), "not among its choices"),
    ],
)
def test_tables_that_cannot_be_learnt_from(tmp_path, question, message):
    with pytest.raises(VqaPipeError, match=message):
        fit([question], naming_task(1)[1], tmp_path)


def test_features_that_are_not_finite_stop_training(tmp_path):
    questions, videos = naming_task()
    videos["v2"].streams["frames"].arrays["features"][0, 0] = np.nan
    with pytest.raises(VqaPipeError, match="loss became nan"):
        fit(questions, videos, tmp_path)
    assert not contents(tmp_path)


def test_out_is_checked_first_and_never_overwritten(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    for out in (tmp_path, notes):
        with pytest.raises(UsageError, match="not an empty folder"):
            fit([], {}, out)
    with pytest.raises(VqaPipeError, match="not a writable folder"):
        fit([], {}, notes / "run")
    assert contents(tmp_path) == {"notes.txt": b"mine"}


@pytest.mark.parametrize("head", ["timeline", "tsea"])
def test_mixed_precision_learns(tmp_path, monkeypatch, head):
    """The CPU's autocast stands in for CUDA's."""
    monkeypatch.setattr("vqa_pipe.heads.training.optimiser.training_dtype", lambda device: torch.bfloat16)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # its LSTM needs a processor with bf16
    questions, videos = naming_task(kinds=("frames", "regions"))
    assert fit(questions, videos, tmp_path, head=head, device="cpu").metrics["validation_score"] == 100


def test_an_absent_gpu_is_an_error(tmp_path):
    with pytest.raises(VqaPipeError, match="--device cpu"):
        fit(*naming_task(), tmp_path, device="cuda:99")


def test_a_stream_that_misleads_on_validation_counts_less(tmp_path):
    questions, videos = naming_task(200, kinds=("frames", "motion"))
    held = [videos[each.video_id].streams for each in questions if each.split != "train"]
    for streams, other in zip(held, [each["motion"] for each in held[::-1]], strict=True):
        streams["motion"] = other
    metrics = fit(questions, videos, tmp_path, epochs=3).metrics
    assert metrics["history"][metrics["best_epoch"] - 1]["validation_score"] < 90
    assert metrics["validation_score"] == score_on("val", questions, videos, tmp_path)["score"]
    assert score_on("test", questions, videos, tmp_path)["score"] >= 95
