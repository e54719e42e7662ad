"""Captions and faces through the commands: from pictures, and from KnowIT's files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vqa_pipe
from tests.rock.parts import save_tiny_captioner, settings, write_people
from tests.running import cli
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.pipeline.decoding.identity import fingerprint, stamp
from vqa_pipe.pipeline.extraction.plan import describe_source
from vqa_pipe.pipeline.store.part import Source

BRIEF = ["--head=rock", "--epochs=2", "--learning-rate=0.01", *settings(min_steps=10, concepts="false")]
CAST = {"amy": "red", "raj": "blue", "nobody": "green"}
SPLITS = ["train"] * 6 + ["val"] * 3 + ["test"] * 3


def portrait(name, seed):
    """(64, 64, 3): red stripes, a blue chessboard or a green disc."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:64, :64] + rng.integers(4, size=(2, 1, 1))
    disc = np.hypot(x - 32, y - 32) < 20
    pattern, channel = {"amy": (x // 4 % 2, 0), "raj": ((x // 8 + y // 8) % 2, 2), "nobody": (disc, 1)}[name]
    rgb = rng.integers(10, size=(64, 64, 3))
    rgb[..., channel] += 220 * pattern
    return rgb.astype(np.uint8)


def shot(name, seed):
    """The person's head is in the top left quarter."""
    return np.pad(portrait(name, seed), [(0, 64), (0, 64), (0, 0)])


@pytest.fixture
def show(tmp_path, monkeypatch):
    """One folder of frames, cut into clips of a second that each show someone. Gives their names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VQA_PIPE_CACHE", str(tmp_path / "cache"))
    Path("frames").mkdir()
    names = [list(CAST)[n % 3] for n in range(len(SPLITS))]
    for n, name in enumerate(names):
        Image.fromarray(shot(name, n)).save(f"frames/{n}.png")
    clips = [Clip(f"v{n}", str(tmp_path / "frames"), n, n + 1, image_fps=1) for n in range(len(names))]
    sources = [
        describe_source(each, stamp(each), fingerprint=fingerprint(each), duration=1.0) for each in clips
    ]
    write_people("features.zarr", sources, box=(0, 0, 0.5, 1))
    return names


def write_table(answers):
    choices = "|".join(sorted(set(answers)))
    rows = [f"v{n},who is it?,{choices},{answer},{SPLITS[n]}\n" for n, answer in enumerate(answers)]
    Path("qa.csv").write_text("video_id,question,choices,answer,split\n" + "".join(rows))


def test_characters_are_recognised_from_a_few_photos_which_the_run_then_does_not_need(show, tiny):
    write_table(show)
    given = settings(**tiny, knowledge="none", faces="photos", face_model="resnet18.a1_in1k")
    for name, count in (("amy", 3), ("raj", 1)):
        Path("photos", name).mkdir(parents=True)
        for n in range(count):
            Image.fromarray(portrait(name, 100 + n)).save(f"photos/{name}/{n}.jpg")
    assert "'raj' has one photo" in cli("train", "qa.csv", "--out=run", *BRIEF, *given).stderr

    Image.fromarray(portrait("raj", 200)).save("photos/raj/more.PNG")
    assert cli("train", "qa.csv", "--out=run", *BRIEF, *given).exit_code == 0
    shutil.rmtree("photos")
    assert vqa_pipe.evaluate("qa.csv", run="run")["score"] == 100


def test_an_image_to_text_model_writes_the_captions(show, tiny, tmp_path):
    write_table([CAST[name] for name in show])
    model = save_tiny_captioner(tmp_path / "model", {colour: shot(name, 0) for name, colour in CAST.items()})
    given = settings(**tiny, knowledge="none", captions=model, pictures=1)
    assert cli("train", "qa.csv", "--out=run", *BRIEF, *given).exit_code == 0
    choices = list(CAST.values())
    assert vqa_pipe.ask("run", "v10", "who is it?", choices=choices).text == "blue"

    Image.fromarray(shot("amy", 0)).save("frames/11.png")
    with pytest.raises(vqa_pipe.VqaPipeError, match=r"cannot look at video 'v11'.*changed"):
        vqa_pipe.ask("run", "v11", "who is it?", choices=choices)


def test_knowit_as_it_is_downloaded(tmp_path, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("knowit").mkdir()
    header = "scene\tquestion\tanswer1\tanswer2\tanswer3\tanswer4\tidxCorrect\treason\tkg_type\tsubtitle\n"
    tables, captions, faces = dict.fromkeys(SPLITS, header), "image_files,caption\n", "frame_path\tpeople\n"
    for n, split in enumerate(SPLITS):
        scene, which = f"s01e01_scene{n:03}_{10 * n + 1:04}_{10 * n + 10:04}", n % 2
        for asked in ("who is it?\tamy\traj\tcup\tsink", "what is it?\tred\tblue\tcup\tsink"):
            tables[split] += f"{scene}\t{asked}\t{which + 1}\tFact {n}.\tepisode\tHi.<br />Hello.\n"
        for frame in (f"s01e01/frame_{10 * n + at:04}.jpeg" for at in range(1, 11)):
            captions += f"{frame},{('red', 'blue')[which]}\n"
            faces += f"{frame}\t{[('Amy', 'Raj')[which], 'unknown']}\n"
    for split, text in tables.items():
        Path(f"knowit/knowit_data_{split}.csv").write_text(text)
    Path("captions.csv").write_text(captions)
    Path("faces.tsv").write_text(faces)
    write_people("features.zarr", [Source("s01e01", "made-up", duration=120.0)])

    given = settings(**tiny, captions="captions.csv", faces="faces.tsv")
    assert cli("train", "knowit/knowit_data_train.csv", "--out=run", *BRIEF, *given).exit_code == 0
    Path("faces.tsv").rename("moved.tsv")
    assert (
        "faces.tsv does not exist. Name other faces with --set"
        in cli("evaluate", "knowit", "--run=run").stderr
    )
    printed = cli("evaluate", "knowit", "--run=run", *settings(faces="moved.tsv")).stdout
    assert printed.startswith("Score 100.00 on 6 questions")
    assert "Retrieval among 9 facts" in printed  # the test's reasons have joined those of training

    refused = cli("evaluate", "knowit", "--run=run", *settings(hidden=3))
    assert (refused.exit_code, "knowledge, subtitles, captions, faces" in refused.stderr) == (2, True)
    heads = [
        "--head=rock:knowledge=true",
        "--head=rock-longest",
        "--seeds=1",
        "--epochs=1",
        *settings(**tiny),
    ]
    compared = json.loads(cli("compare", "knowit", "--out=runs", "--json", *heads).stdout)
    assert [row["head"] for row in compared["heads"]] == [
        "question-only",
        "rock:knowledge=true",
        "rock-longest",
    ]
