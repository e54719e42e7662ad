"""Subtitles in SubRip (.srt) and WebVTT (.vtt) files."""

import html
import math
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.inputs import fault, read_text
from vqa_pipe.manifests.listing import files_below, is_folder
from vqa_pipe.manifests.locations import as_id, redact, suffix
from vqa_pipe.manifests.names import VideoNames

SUFFIXES = (".srt", ".vtt")

_TIME = r"(?:(\d{1,6}):)?(\d{1,2}):(\d{1,2}(?:[.,]\d+)?)"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_LIKE_TIMING = re.compile(r"-?\d[^>]{0,30}-->")
_ASIDE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]*+)>")
_MARKUP = re.compile(r"</?\w[^<>]*+>|\{\\[^{}]*+\}")
_LANGUAGE = re.compile(r"\.[a-z]{2,3}(?:[-_][a-z]{2,4})?$", re.IGNORECASE)


class Cue(NamedTuple):
    start: float  # seconds
    end: float
    lines: list[str]  # without markup


def read_cues(location: str) -> list[Cue]:
    """The cues of either format, in order of time."""
    lines = [line.strip() for line in read_text(location).split("\n")]
    is_vtt = next(filter(None, lines), "").upper().startswith("WEBVTT")
    cues: list[Cue] = []
    spoken: list[str] = []  # where text goes; outside a cue, nothing keeps it
    for at, line in enumerate(lines):
        starts_block = at == 0 or not lines[at - 1]
        if timing := _TIMING.fullmatch(line):
            if spoken and (spoken[-1].isdecimal() or (is_vtt and lines[at - 1] and not lines[at - 2])):
                spoken.pop()  # that was this cue's number or name
            spoken = []
            cues.append(Cue(_seconds(*timing.groups()[:3]), _seconds(*timing.groups()[3:]), spoken))
        elif _LIKE_TIMING.match(line):
            raise fault(location, at + 1, f"{line[:60]!r} is not like 00:01:15,500 --> 00:01:18,000")
        elif is_vtt and starts_block and _ASIDE.match(line):
            spoken = []
        elif line:
            spoken.append(line)
    if not cues and not is_vtt and any(lines):
        raise VqaPipeError(f"{redact(location)} has no timed lines; subtitles must be SRT or WebVTT")
    return sorted(
        (cue._replace(lines=list(map(_plain, cue.lines))) for cue in cues), key=lambda cue: cue.start
    )


def spoken_between(cues: list[Cue], start: float = 0, end: float = math.inf) -> str:
    """What is said in a span. A line that the next cue repeats, as rolling captions do, counts once."""
    said: list[str] = []
    shown: list[str] = []
    for cue in cues:
        if cue.end > start and cue.start < end:
            said += [line for line in cue.lines if line and line not in shown]
            shown = cue.lines
    return " ".join(said)


class SubtitleFiles:
    """A folder of files named after their videos, such as `s01e01.srt` or `season1/s01e01.en.vtt`."""

    def __init__(self, folder: str) -> None:
        if not is_folder(folder):
            raise VqaPipeError(f"{redact(folder)} is not a folder of subtitles, with a file for each video")
        self._folder = folder.rstrip("/")
        self._files = defaultdict(list)  # by the name of the video
        for file in files_below(folder, Counter()):
            if suffix(file) in SUFFIXES:
                name = as_id(file.rpartition(".")[0]).casefold()
                for each in {name, _LANGUAGE.sub("", name)}:
                    self._files[each].append(file)
        if not self._files:
            raise VqaPipeError(f"{redact(folder)} holds no .srt or .vtt files")
        self._names = VideoNames(self._files)

    def find(self, video_id: str) -> str | None:
        """The file that is named after the video, with or without its folders."""
        found = sorted(
            file for name in self._names.closest(video_id.casefold()) for file in self._files[name]
        )
        if len(found) > 1:
            raise VqaPipeError(
                f"both {found[0]} and {found[1]} in {redact(self._folder)} could be the subtitles of "
                f"{video_id!r}; move one away"
            )
        return f"{self._folder}/{found[0]}" if found else None


def _seconds(hours: str | None, minutes: str, seconds: str) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(seconds.replace(",", "."))


def _plain(line: str) -> str:
    return wording(html.unescape(_MARKUP.sub("", _VOICE.sub(r"\1: ", line)))).removeprefix("- ")
