"""The files that `generate` writes."""

import json
import re

import av
import numpy as np
import pytest

from tests.running import cli
from vqa_pipe.manifests.questions import read_questions
from vqa_pipe.synthetic.corpus import SPLITS, generate, shooting_plan


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("corpus"), videos=3, seed=1, max_events=3)


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_seed_fixes_every_byte(corpus, tmp_path):
    for seed in (1, 2):
        assert (
            cli("generate", tmp_path / str(seed), "--videos=3", f"--seed={seed}", "--max-events=3").exit_code
            == 0
        )
    assert files(tmp_path / "1") == files(corpus.folder)
    assert files(tmp_path / "2") != files(corpus.folder)


def test_events_tile_real_videos_in_which_something_happens(corpus):
    for video_id, truth in json.loads(corpus.events_file.read_text()).items():
        assert re.fullmatch(rf"{truth['room']}_physics_\d+", video_id)
        with av.open(corpus.videos / f"{video_id}.mp4") as container:
            assert container.streams.video[0].codec_context.name == "h264"
            duration = container.duration / av.time_base
            pictures = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
        starts, ends = ([event[edge] for event in truth["events"]] for edge in ("start", "end"))
        assert [*starts, duration] == [0, *ends]
        assert len(pictures) == 8 * duration
        assert np.abs(pictures[0].astype(int) - pictures[-1]).mean() > 3


def test_the_questions_are_read_as_env_qa(corpus):
    questions = read_questions(corpus.folder)
    assert {question.format for question in questions} == {"envqa"}
    assert len({question.question_id for question in questions}) == sum(corpus.question_counts.values())
    for split in SPLITS:
        records = json.loads(corpus.question_file(split).read_text())
        assert {record["video_id"] for record in records} == set(corpus.video_ids[split])
        assert set(records[0]) == {"question_id", "video_id", "question", "answer", "question_type"}


def test_held_out_splits_have_seen_and_unseen_rooms():
    plan = list(shooting_plan(100, seed=0))
    train, val, test = ([room for split, room in plan if split == wanted] for wanted in SPLITS)
    assert (len(train), len(val), len(test)) == (70, 15, 15)
    assert [sum(room not in train for room in rooms) for rooms in (val, test)] == [9, 9]
    assert set(val) & set(test) <= set(train)


@pytest.mark.parametrize("target", [".", "notes.txt"])
def test_nothing_is_written_among_other_files(tmp_path, target):
    (tmp_path / "notes.txt").write_text("mine")
    before = files(tmp_path)
    assert cli("generate", tmp_path / target).exit_code == 2
    assert files(tmp_path) == before


@pytest.mark.parametrize("option", ["--videos=2", "--max-events=0"])
def test_a_corpus_too_small_is_bad_usage(tmp_path, option):
    assert cli("generate", tmp_path / "new", option).exit_code == 2
    assert not (tmp_path / "new").exists()
