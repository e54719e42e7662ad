"""The names of the formats, for `--help`, and telling a file of tubes from one of questions."""

import re
from contextlib import suppress
from pathlib import Path

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.inputs import opened
from vqa_pipe.manifests.locations import is_url, suffix

FORMATS = ("ava", "ucf24", "jhmdb", "tubes")
DETECTED = "detected"  # the JSON that `detect` writes
HEAD_BYTES = 16_384

_GAP, _NUMBER = r"""[ "]*+[,;\t|][ "]*+""", r"[-+]?[\d.]++(?:,\d++(?=[ \"]*[;\t|\"]))?(?:e-?\d++)?"
_MARKS = {
    DETECTED: r'\A\W*"format"\s*:\s*"vqa-pipe tubes"',
    "ucf24": r'"(?:numf|sf|boxes_xywh)"\s*:',
    "tubes": r"\A(?=.*?\bx_?(?:1|min)\b)(?=.*?\by_?(?:2|max)\b)|\A(?=[^\n]*\btube\b)(?=[^\n]*\blabel\b)",
    "ava": rf"^[^,;\t|\n]++(?:{_GAP}{_NUMBER}){{6,7}}[ \",;\t|\r]*$",
}


def recognise(location: str) -> str | None:
    """The format that the start of the file shows, or None if it does not look like tubes."""
    if suffix(location) in (".pkl", ".pickle"):
        return "ucf24"
    head = ""
    if (is_url(location) and suffix(location)) or Path(location).is_file():
        with suppress(VqaPipeError), opened(location) as file:  # its reader will say what is wrong
            head = file.read(HEAD_BYTES).decode(errors="ignore").replace("\0", "").replace("\r", "\n")
    if re.search(r"""(?:^|[,;\t|"\ufeff]) *question *(?:$|[,;\t|"])""", head, re.IGNORECASE | re.MULTILINE):
        return None
    flags = re.IGNORECASE | re.MULTILINE | re.DOTALL
    return next((format for format, mark in _MARKS.items() if re.search(mark, head, flags)), None)
