"""ROCK with its pretrained models, on the generator's knowledge questions."""

import json
import random
import shutil
from dataclasses import replace

import pytest
import torch

import vqa_pipe
from tests.rock.parts import settings
from tests.running import cli
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.heads.models.rock import knowledge
from vqa_pipe.heads.models.rock.embedder import Embedder
from vqa_pipe.heads.models.rock.settings import EMBEDDER, RockSettings
from vqa_pipe.manifests.questions import read_questions
from vqa_pipe.pipeline.qa.pinning import blank_videos
from vqa_pipe.synthetic.knowledge import write_knowledge

BRIEF = {"vision": "false", "shortlist": 5, "min_steps": 5}


def write_questions(folder, splits):
    events = [{"object": "cup", "color": "red", "action": "moving", "end": 2.0}]
    write_knowledge(folder, {f"v{n}": {"split": each, "events": events} for n, each in enumerate(splits)}, 0)
    return folder / "qa.csv"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Questions that need no video, and a run whose knowledge file is gone and which was then moved."""
    folder = tmp_path_factory.mktemp("knowledge")
    qa = write_questions(folder, ["train"] * 3 + ["val"] + ["test"] * 6)
    qa.write_text("".join(line for line in qa.read_text().splitlines(True) if ",visual," not in line))
    sources = settings(knowledge=folder / "facts.txt", subtitles=folder / "subtitles", **BRIEF)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert cli("train", qa, "--head=rock", "--out=first", "--epochs=1", *sources).exit_code == 0
    (folder / "facts.txt").unlink()
    shutil.move(folder / "first", folder / "run")
    return folder


def test_retrieved_facts_and_subtitles_answer_questions_about_new_people(folder):
    result = vqa_pipe.evaluate(folder / "qa.csv", run=folder / "run")
    assert result["by_type"]["knowledge"]["score"] >= 75
    assert result["by_type"]["textual"]["score"] >= 65
    retrieval = result["retrieval"]
    assert (retrieval["questions"], retrieval["facts"], retrieval["median_rank"]) == (12, 60, 1)
    assert retrieval["recall"]["1"] <= retrieval["recall"]["5"] == 100
    assert {path.suffix for path in (folder / "run").iterdir()} == {".json", ".safetensors"}


def test_the_order_of_the_choices_changes_nothing(folder):
    questions = read_questions(folder / "qa.csv")[:6]
    shuffled = [replace(each, choices=tuple(random.Random(1).sample(each.choices, 4))) for each in questions]
    assert shuffled != questions
    answerer, videos = Answerer(folder / "run"), blank_videos(questions)
    assert answerer.answer(shuffled, videos) == answerer.answer(questions, videos)


def test_ask_shows_its_knowledge_which_can_be_replaced(folder, tmp_path):
    (tmp_path / "new.txt").write_text("Raj is scared of bugs.\nAmy adopted a pony.\nRaj owns a kitten.\n")
    choices = [f"--choice={each}" for each in ("a horse", "a cat", "a bird")]
    asked = ["ask", folder / "run", "v0", "Which pet does Raj have?", *choices]
    lines = cli(*asked, *settings(knowledge=tmp_path / "new.txt")).stdout.splitlines()
    assert lines[0].startswith("a cat ")
    assert lines[1:3] == ["Knowledge used:", "  1. Raj owns a kitten."]
    assert len(lines) == 5


def test_a_damaged_knowledge_base_is_noticed(folder, tmp_path):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    (run / "knowledge.json").write_text(json.dumps({"facts": [], "merged": {}}))
    result = cli("ask", run, "v0", "Who?", "--choice=a", "--choice=b")
    assert result.exit_code == 1
    assert "knowledge.json does not match its checksum" in result.stderr


def test_near_duplicates_merge_and_near_misses_do_not(monkeypatch):
    monkeypatch.setattr(knowledge, "SIMILARITIES_AT_ONCE", 30)
    distinct = [
        "Penny just moved into the apartment across the hall.",
        "Leonard is in love with Penny.",
        "Penny is in love with Leonard.",
        "Leonard is not in love with Penny.",
        "Sheldon lives in flat 4A.",
        "Sheldon lives in flat 4B.",
    ]
    again = [
        "penny just moved into the apartment across the hall",
        "Penny has moved into the apartment across the hall.",
        "Penny just moved into the appartment across the hall.",
    ]
    embedder = Embedder(EMBEDDER, torch.device("cpu"))
    base = (
        knowledge.KnowledgeBase()
        .extended(distinct + again[:2], embedder, RockSettings.duplicates)
        .extended(again, embedder, RockSettings.duplicates)
    )
    assert base.facts == distinct
    assert list(map(base.position_of, again)) == [0, 0, 0]


def test_the_generator_words_facts_anew_for_each_split(tmp_path):
    questions = read_questions(write_questions(tmp_path, ["train", "val", "test"] * 100))
    facts = set((tmp_path / "facts.txt").read_text().splitlines())
    known = [each for each in questions if each.type == "knowledge"]
    reasons = {
        split: {each.columns["reason"] for each in known if each.split == split}
        for split in ("train", "test")
    }
    assert reasons["train"] | reasons["test"] < facts
    assert len({each.text for each in known}) == len(known)
    assert any("terrified" in each for each in reasons["test"])
    assert not any("terrified" in each for each in reasons["train"])
    assert 0.4 < sum(each.answer in each.columns["reason"] for each in known) / len(known) < 0.6
    assert 0.2 < sum(each.answer == each.choices[0] for each in questions) / len(questions) < 0.3
