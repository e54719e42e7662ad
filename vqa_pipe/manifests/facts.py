"""The user's own knowledge: a text file, or a table, read as sentences."""

import re
from collections.abc import Iterator

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.inputs import read_text
from vqa_pipe.manifests.locations import redact, suffix
from vqa_pipe.manifests.tables import TABLE_SUFFIXES, read_table

LONGEST_FACT = 200  # characters; a longer line is a paragraph, and is cut into its sentences

_COLUMN = "reason|fact|knowledge|recap|text"
_BULLET = re.compile(r"^(?:[-*•]|\d{1,6}[.)]) ")
_TITLES = "".join(rf"(?<!\b{title}\.)" for title in ("Dr", "Mr", "Mrs", "Ms", "Prof", "St", "vs", "[A-Z]"))
_GAP = re.compile(rf"(?:(?<=[.!?]){_TITLES}|(?<=[.!?][\"”)])) (?![a-z])|(?<=\u3002)")


def read_facts(location: str) -> list[str]:
    """One fact for each line of a text file, or of a table's `reason`, `fact` or `text` cells."""
    if suffix(location) in TABLE_SUFFIXES:
        text = "\n".join(row["reason"] for row in read_table(location, [_COLUMN]))
    else:
        text = read_text(location)
    facts = [fact for fact in _facts(text) if any(map(str.isalnum, fact))]
    if not facts:
        raise VqaPipeError(f"{redact(location)} holds no knowledge; write one fact on each line")
    return facts


def _facts(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        line = _BULLET.sub("", wording(line))
        yield from _GAP.split(line) if len(line) > LONGEST_FACT else [line]
