import gzip
import json
from pathlib import Path

import pytest

import vqa_pipe
from tests.datasets.downloads import DOWNLOADS, NEXT_CHOICES, PETS, msvd, table, tvqa, unpack, vqa, zjb
from tests.running import cli
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.matching import find_videos
from vqa_pipe.manifests.questions import read_question_set, read_questions


@pytest.mark.parametrize(
    "columns",
    ["gif_name", "video qid", "vid_name q", "frame_count qid type", "scene answer1 answer2 answer3 answer4"],
)
def test_a_plain_table_may_keep_a_datasets_columns(write, columns):
    text = table(",", f"video_id question answer {columns}", ["v", "q", "a", *["x"] * len(columns.split())])
    questions = read_questions(write("val.csv", text))
    assert (questions[0].format, questions[0].split) == ("table", None)
    assert find_videos(questions, ["clips/v"]) == questions


def test_a_folder_with_several_tasks_needs_a_format(write):
    unpack(write, "tgif-count"), unpack(write, "tgif-action")
    with pytest.raises(UsageError, match="holds tgif-action, tgif-count; choose one with --format"):
        read_questions(".")
    assert [each.answer for each in read_questions(".", "tgif-count")] == ["2", "10"]
    with pytest.raises(UsageError, match="without unpacked question files of the zjb format"):
        read_questions(".", "zjb")
    with pytest.raises(UsageError, match="unknown format 'tgif'"):
        read_questions(".", "tgif")


def test_two_editions_in_one_folder_are_refused(folder_of):
    with pytest.raises(UsageError, match=r"both .* hold val questions"):
        read_questions(folder_of(**vqa(), **vqa(prefix="")))


def test_withheld_test_answers_make_val_the_default(write):
    files = (
        vqa("train2014") | vqa() | dict([*vqa("test2015").items()][:1] + [*vqa("test-dev2015").items()][:1])
    )
    for name, text in files.items():
        write(name, text)
    assert [each.split for each in read_questions(".")][::2] == ["train", "val", "test"]
    write("given.json", '[{"question_id": 7000, "answer": "cat"}]')
    assert vqa_pipe.evaluate(".", predictions="given.json")["split"] == "val"
    assert vqa_pipe.evaluate(".", predictions="given.json", save_predictions="out.json")["split"] == "test"
    assert json.loads(Path("out.json").read_text()) == [
        {"question_id": 7000, "answer": "cat"},
        {"question_id": 8000, "answer": ""},
    ]
    with pytest.raises(UsageError, match="would overwrite"):
        vqa_pipe.evaluate(".", predictions="given.json", save_predictions=list(vqa())[1])


def test_vqa_files_may_be_gzipped(write):
    for name, text in zip(("questions", "annotations"), vqa().values(), strict=True):
        write(f"{name}.json.gz", gzip.compress(text.encode()))
    assert read_questions(".")[0].answers == ("cat",) * 8 + ("eel",) * 2
    with pytest.raises(UsageError, match="name its questions file"):
        read_questions("annotations.json.gz")
    with pytest.raises(UsageError, match=r"cannot read cut\.json\.gz"):
        read_questions(Path(write("cut.json.gz", gzip.compress(b"{}" * 99)[:-9])).name)


@pytest.mark.parametrize(
    ("format", "file", "old", "new", "message"),
    [
        ("vqa", 0, "8000", "9", "questions.json, item 2: question 9 is not in .*annotations.json"),
        ("vqa", 0, '"What is it?"', "null", "questions.json, item 1: expected an object"),
        ("vqa", 1, '"answers"', '"said"', "annotations.json, item 1: it has no 'answers'"),
        ("zjb", 0, ",what is pet 4,dog,cat,cat", "", "train.txt, line 1: 17 fields instead of 21"),
        ("daquar", 0, "cat\n", "", "line 1: the question has no answer"),
        ("daquar", 0, "this image12", "it", "line 3: expected a question that names its image"),
        (
            "knowit",
            0,
            "fox\t4",
            "fox\t0",
            "line 3: the idxCorrect '0' is not a choice's position, from 1 to 4",
        ),
        ("nextqa", 0, "when,4", "when,5", "line 3: the answer '5' is not a choice's position, from 0 to 4"),
        ("nextqa", 0, "TP", "after", "line 3: unknown type 'AFTER'"),
        ("nextqa", 1, '"1106/41"', "7", "must map each video's id to its path"),
        ("msvd", 1, " vid12", "", "youtube_mapping.txt, line 2: expected a clip's name and its number"),
        ("tgif-count", 0, "\t10", "\tten", "line 3: the answer 'ten' is not a count"),
        ("tvqa", 0, "answer_idx", "right", "has no column 'answer_idx'"),
    ],
)
def test_a_bad_file_is_refused_by_line(write, format, file, old, new, message):
    qa = unpack(write, format)
    name, text = list(DOWNLOADS[format].files.items())[file]
    write(name, text.replace(old, new))
    with pytest.raises(VqaPipeError, match=message):
        read_questions(qa)


def test_vqa_needs_its_annotations(write):
    qa = write(*next(iter(vqa().items())))
    with pytest.raises(VqaPipeError, match="no annotations file beside it"):
        read_questions(qa)
    assert vqa_pipe.stats(qa)["without_answer"] == 2


def test_shifted_zjb_rows_are_regrouped_and_reported(write):
    shifted = zjb("ZJL2").replace("pet 1,dog,", "pet 1,big,dog,").replace("pet 3,dog,cat,", "pet 3,dog cat,")
    qa = write("train.txt", zjb("ZJL1") + "\n" + shifted + zjb("ZJL3").replace("cat,cat", ",cat", 1))
    found = read_question_set(qa)
    assert [each.text for each in found.questions] == [f"what is pet {n}" for n in range(5)] * 3
    assert [len(each.answers) for each in found.questions[5:11]] == [3, 4, 3, 2, 3, 2]
    warnings = cli("stats", qa).stderr.splitlines()
    assert warnings == found.malformed
    assert "line 3: the columns are shifted" in warnings[0] and "line 4: field 4 is empty" in warnings[1]


def test_zjb_zeros_are_withheld_answers_only_in_a_row_of_them(write):
    questions = read_questions(
        write("a.txt", zjb("clip", "0,0,0") + zjb("clip2").replace("dog,cat,cat", "0,0,0", 1))
    )
    assert [each.answer for each in questions[4:7]] == [None, "0", "cat"]


def test_knowit_keeps_its_knowledge_and_finds_a_scene_in_its_episode(write):
    first, _ = read_questions(unpack(write, "knowit"))
    assert first.columns == {"reason": "It naps.", "subtitle": 'Al: "Hi" Tom & Jo', "kg_type": "recurrent"}
    (in_episode,) = find_videos([first], ["Frames/s01e01"])
    assert (in_episode.start, in_episode.end, in_episode.recording) == (991, 1012, "s01e01")
    (as_clip,) = find_videos([first], ["Frames/s01e01", f"clips/{first.video_id}"])
    assert (as_clip.video_id, as_clip.start) == (f"clips/{first.video_id}", None)


def test_next_gqa_gives_the_choices_text(write):
    header = NEXT_CHOICES.replace("video", "video_id")
    (question,) = read_questions(
        write("val.csv", table(",", header, [41, 9, 4, 3, "why", "eel", 0, "CW", *PETS]))
    )
    assert (question.format, question.answer) == ("nextqa", "eel")


def test_nextqas_map_tells_two_videos_of_one_name_apart(write):
    first, _ = read_questions(unpack(write, "nextqa"))
    assert find_videos([first], ["1106/41", "9999/41"])[0].video_id == "1106/41"


@pytest.mark.parametrize(
    ("name", "text", "asked", "stored"),
    [
        ("val_qa.json", msvd(5), None, "vid5"),
        ("val_qa.json", msvd(5, note="x"), None, "vid5"),
        ("val_qa.json", msvd(5), "msrvtt", "video5"),
        ("val_qa.json", msvd(5, category_id=3), None, "video5"),
        ("MSRVTT-QA/val_qa.json", msvd(5), None, "video5"),
        ("val.csv", "video,width,height,question,answer,qid\n5,4,3,who naps,cat,0", None, "vid5"),
        ("val.csv", "video,question,answer,qid,type\n5,who naps,cat,0,who", None, "video5"),
    ],
)
def test_the_two_datasets_that_share_a_form(write, name, text, asked, stored):
    (question,) = find_videos(read_questions(write(name, text), asked), ["vid5", "video5"])
    assert (question.video_id, question.type) == (stored, "who")


def test_tvqa_times(write):
    first, _ = read_questions(unpack(write, "tvqa"))
    assert (first.start, first.end) == (1.5, 7.25)
    found = read_question_set(write("tvqa_test_public.jsonl", tvqa(ts="NaN-NaN").replace("answer_idx", "x")))
    assert (found.questions[0].start, found.questions[0].answer) == (None, None)
    assert "line 2: the ts 'NaN-NaN' is not a span" in found.malformed[1]


def test_nothing_gives_the_answer_away(write):
    assert [each.text for each in read_questions(unpack(write, "daquar"))] == ["what naps", "what is"]
    questions = read_questions(unpack(write, "tgif-frameqa"))
    assert [(each.type, dict(each.columns)) for each in questions] == [("object", {}), ("colour", {})]


def test_zjb_is_told_from_a_table_of_its_videos(write):
    assert read_questions(write("a.csv", "sep=;\n" + zjb("ZJL1").replace(",", ";")))[0].format == "zjb"
    assert read_questions(write("a.csv", "video_id,question,answer\nZJL1,who,cat"))[0].format == "table"
    with pytest.raises(VqaPipeError, match="give its --format"):
        read_questions(write("a.csv", "clip,question,answer\nZJL1,who,cat"))
