"""Tiny datasets in the layouts that their authors publish. The questions are made up."""

import json
from typing import NamedTuple

PETS = ["cat", "dog", "eel", "fox", "gnu"]


class Download(NamedTuple):
    files: dict[str, str]  # the first holds the questions
    answers: list[str]
    stored_as: list[str]  # the ids that extracting the download gives to the questions' videos


def table(delimiter, header, *rows, end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in (header.split(), *rows))


def vqa(subtype="val2014", prefix="v2_", task="OpenEnded", answers=("cat", "dog"), **more):
    header = {"info": {}, "data_type": "mscoco", "data_subtype": subtype}
    ids = [{"question_id": 1000 * (n + 7), "image_id": n + 7} for n in range(len(answers))]
    questions = [each | {"question": "What is it?"} | more for each in ids]
    annotations = [
        each
        | {"question_type": "what is", "answer_type": "other", "multiple_choice_answer": answer}
        | {"answers": [{"answer": human} for human in [answer] * 8 + ["eel"] * 2]}
        for each, answer in zip(ids, answers, strict=True)
    ]
    return {
        f"Questions/{prefix}{task}_mscoco_{subtype}_questions.json": json.dumps(
            header | {"questions": questions}
        ),
        f"Annotations/{prefix}mscoco_{subtype}_annotations.json": json.dumps({"annotations": annotations}),
    }


def zjb(video_id, answers="dog,cat,cat"):
    return video_id + "".join(f",what is pet {n},{answers}" for n in range(5)) + "\n"


def msvd(*video_ids, **more):
    asked = enumerate(zip(video_ids, PETS, strict=False))
    return json.dumps(
        [
            {"answer": pet, "id": n, "question": "who naps?", "video_id": video} | more
            for n, (video, pet) in asked
        ]
    )


def tgif(task, header, *rows):
    rows = [(f"tumblr_{n}", "What is it ?", *row, f"{task.upper()}{n}", n) for n, row in enumerate(rows)]
    text = table("\t", f"gif_name question {header} vid_id key", *rows, end="\r\n")
    return {f"dataset/Test_{task}_question.csv": text}


def tvqa(**more):
    choices = {f"a{n}": pet for n, pet in enumerate(PETS)}
    common = choices | {"q": "Who naps?", "ts": "1.5-7.25", "show_name": "Pets"}
    rows = (
        common | {"qid": n, "answer_idx": n, "vid_name": f"s01e0{n}_seg01_clip_00"} | more for n in range(2)
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


NEXT = "video frame_count width height question answer qid type"
NEXT_CHOICES = f"{NEXT} a0 a1 a2 a3 a4"
KNOWIT = "scene question answer1 answer2 answer3 answer4 idxCorrect reason kg_type subtitle QType"
COCO = [f"val2014/COCO_val2014_00000000000{n}" for n in (7, 8)]
GIFS = ["gifs/tumblr_0", "gifs/tumblr_1"]
VIDOR = ["NExTVideo/1106/41", "NExTVideo/0028/42"]
SUBTITLE = '"<i>Al:</i> ""Hi""<br />- Tom &amp; Jo"'

DOWNLOADS = {
    "vqa": Download(vqa(), PETS[:2], COCO),
    "vqa-mc": Download(vqa(prefix="", task="MultipleChoice", multiple_choices=PETS), PETS[:2], COCO),
    "zjb": Download({"train.txt": zjb("ZJL9")}, ["cat"] * 5, ["train/ZJL9"] * 5),
    "daquar": Download(
        {
            "qa.894.raw.test.txt": "what naps in the image1 ?\ncat\nwhat is in this image12 ?\ndog, eel\n",
            "test.txt": "image1\nimage12\n",
        },
        ["cat", "dog, eel"],
        ["nyu_depth_images/image1", "nyu_depth_images/image12"],
    ),
    "knowit": Download(
        {
            "knowit_data/knowit_data_test.csv": table(
                "\t",
                KNOWIT,
                [
                    "s01e01_scene004_0992_1012",
                    "Who?",
                    *PETS[:4],
                    1,
                    "It naps.",
                    "recurrent",
                    SUBTITLE,
                    "visual",
                ],
                [
                    "s01e02_scene000_0001_0020",
                    "Who?",
                    *PETS[:4],
                    4,
                    "It hunts.",
                    "recurrent",
                    "",
                    "knowledge",
                ],
            )
        },
        ["cat", "fox"],
        ["Frames/s01e01", "Frames/s01e02"],
    ),
    "nextqa": Download(
        {
            "dataset/nextqa/val.csv": table(
                ",",
                NEXT_CHOICES,
                [41, 9, 4, 3, "why", 0, 0, "CW", *PETS],
                [42, 9, 4, 3, "when", 4, 0, "TP", *PETS],
            ),
            "dataset/nextqa/map_vid_vidorID.json": json.dumps({"41": "1106/41", "42": "0028/42"}),
        },
        ["cat", "gnu"],
        VIDOR,
    ),
    "nextqa-open": Download(
        {
            "val.csv": table(
                ",", NEXT, [41, 9, 4, 3, "why", "to nap", 0, "CW"], [42, 9, 4, 3, "is it", "no", 0, "DB"]
            )
        },
        ["to nap", "no"],
        VIDOR,
    ),
    "msvd": Download(
        {"test_qa.json": msvd(1, 12), "youtube_mapping.txt": "-4ws_5_15 vid1\nab_c_1_9 vid12\n"},
        PETS[:2],
        ["YouTubeClips/-4ws_5_15", "YouTubeClips/ab_c_1_9"],
    ),
    "msrvtt": Download(
        {"test_qa.json": msvd(7010, 7011)}, PETS[:2], ["TestVideo/video7010", "TestVideo/video7011"]
    ),
    "tgif-action": Download(
        tgif("action", "a1 a2 a3 a4 a5 answer", [*PETS, 1], [*PETS, 4]), ["dog", "gnu"], GIFS
    ),
    "tgif-transition": Download(
        tgif("transition", "a1 a2 a3 a4 a5 answer", [*PETS, 0], [*PETS, 2]), ["cat", "eel"], GIFS
    ),
    "tgif-count": Download(tgif("count", "answer", [2], [10]), ["2", "10"], GIFS),
    "tgif-frameqa": Download(
        tgif("frameqa", "answer type description", ["cat", 0, "a cat"], ["red", 2, "a red hat"]),
        ["cat", "red"],
        GIFS,
    ),
    "tvqa": Download(
        {"tvqa_qa_release/tvqa_val.jsonl": tvqa()},
        PETS[:2],
        [f"frames_hq/bbt_frames/s01e0{n}_seg01_clip_00" for n in range(2)],
    ),
}


def unpack(write, format):
    """Write a download, and return the path of its questions."""
    first, *_ = [write(name, text) for name, text in DOWNLOADS[format].files.items()]
    return first
