"""Subtitles, the user's facts, and KnowIT's tables of captions and faces."""

import pytest

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.facts import read_facts
from vqa_pipe.manifests.frame_tables import read_captions, read_faces
from vqa_pipe.manifests.question import Question
from vqa_pipe.manifests.subtitles import SubtitleFiles, read_cues, spoken_between

SRT = """1
00:00:01,000 --> 00:00:02,500
<i>Amy:</i> Knock &amp; wait.

2
00:00:03,000 --> 00:00:04,000 X1:10 X2:20
{\\an8}- Who is it?
- 42

3
01:00:05,000 --> 01:00:06,000
Raj.
"""
VTT = """WEBVTT - pilot
Kind: captions

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start
<v.loud Amy>Knock &amp; <00:02.000><c>wait.</c>

NOTE not spoken,
nor this

00:03.000 --> 00:03.500
Who is it?

00:03.500 --> 00:04.000
Who is it?
42

the end
01:00:05.000 --> 01:00:06.000
Raj.
"""
SAVINGS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "spaced": lambda text: "\n" + text.replace("\n\n", "\n \n\n").replace("\n", " \n").rstrip(),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return str(path)


@pytest.mark.parametrize("saved", SAVINGS)
@pytest.mark.parametrize("text", [SRT, SRT.replace("\n\n", "\n"), VTT], ids=["srt", "cramped", "vtt"])
def test_both_formats_say_the_same(tmp_path, text, saved):
    cues = read_cues(write(tmp_path / "a.srt", SAVINGS[saved](text)))
    assert spoken_between(cues) == "Amy: Knock & wait. Who is it? 42 Raj."
    assert spoken_between(cues, 2.5, 3605) == "Who is it? 42"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n00:00:01 --> soon\nHi\n", r"a\.srt, line 2: .* is not like"),
        ("Hello\n", r"a\.srt has no timed lines"),
    ],
)
def test_broken_subtitles_are_explained(tmp_path, text, message):
    with pytest.raises(VqaPipeError, match=message):
        read_cues(write(tmp_path / "a.srt", text))


def test_subtitles_are_found_by_their_videos_name(tmp_path):
    for name in ("Pilot.EN.SRT", "one/end.vtt", "two/end.srt"):
        write(tmp_path / name, SRT)
    files = SubtitleFiles(str(tmp_path))
    assert files.find("clips/pilot") == f"{tmp_path}/Pilot.EN.SRT"
    assert files.find("two/end") == f"{tmp_path}/two/end.srt"
    assert files.find("three/end") is None
    with pytest.raises(VqaPipeError, match=r"both one/end\.vtt and two/end\.srt"):
        files.find("end")


@pytest.mark.parametrize("saved", SAVINGS)
def test_facts_are_lines_and_paragraphs_are_cut_into_sentences(tmp_path, saved):
    story = [
        "Dr. Fowler met J. Smith at 3.30 p.m. in the lab.",
        'He said "no."',
        "It rained" + " and on" * 20 + ".",
    ]
    text = f"- Amy plays the harp. She is good.\n\n---\n2. Raj has a dog.\n{' '.join(story)}\n"
    facts = read_facts(write(tmp_path / "facts.txt", SAVINGS[saved](text)))
    assert facts == ["Amy plays the harp. She is good.", "Raj has a dog.", *story]


def test_facts_come_from_tables_too_and_there_must_be_some(tmp_path):
    assert read_facts(write(tmp_path / "a.csv", "ID;Fact\n1;Raj, too, is shy.\n2;\n")) == [
        "Raj, too, is shy."
    ]
    with pytest.raises(VqaPipeError, match=r"a\.txt holds no knowledge"):
        read_facts(write(tmp_path / "a.txt", "\n"))


def test_real_episode_summaries_become_sentences(data):
    facts = read_facts(str(data / "annotations/knowit/tbbt_summaries.csv"))
    assert len(facts) > 5000
    assert sum(len(fact) > 400 for fact in facts) < 20


def test_a_scene_takes_the_papers_five_frames(tmp_path):
    rows = "".join(f's01e01/frame_{n:04}.jpeg,"picture, {n}"\n' for n in range(1, 41))
    table = read_captions(write(tmp_path / "knowit_captions.csv", f"image_files,caption\n{rows}"))
    wanted = [f"picture, {n}" for n in (14, 18, 22, 26, 30)]
    assert table.seen_in(Question("clips/s01e01_scene004_0010_0032", "?"), 5) == wanted
    assert table.seen_in(Question("frames/S01E01", "?", start=9, end=32), 5) == wanted
    assert table.seen_in(Question("s01e01_scene001_0007_0008", "?"), 5) == ["picture, 7", "picture, 8"]
    assert table.seen_in(Question("s01e02", "?"), 5) is None


def test_faces_are_lists_of_names(tmp_path):
    text = "frame_path\tpeople\ne/frame_0001.jpeg\t['Amy', 'Wil Wheaton']\ne/frame_0002.jpeg\t[]\n"
    assert read_faces(write(tmp_path / "a.tsv", text)).seen_in(Question("e", "?"), 5) == [
        "amy",
        "wil wheaton",
    ]
    for row, message in [
        ("e/frame_0003.jpeg\t['Amy'", "cannot read the names"),
        ("e\t[]", "not a frame's path"),
    ]:
        with pytest.raises(VqaPipeError, match=rf"a\.tsv, line 4: .*{message}"):
            read_faces(write(tmp_path / "a.tsv", text + row))


def test_given_captions_win_over_the_tables_own():
    own = {"captions": "old"}
    assert Question("v", "?", columns=own).caption == "old"
    assert Question("v", "?", columns=own | {"caption": "new"}).caption == "new"
