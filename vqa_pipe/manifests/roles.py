"""Env-QA's answers as roles: from a phrase to roles, back again, and the overlap that scores them.

The rules follow the authors' evaluator, oddities included, because they define the published metric.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from importlib.resources import files
from itertools import combinations

ROLES = ("action", "subjects", "prep", "objects", "state", "number", "yes/no", "order")

_LISTS = json.loads(files("vqa_pipe.manifests").joinpath("role_values.json").read_bytes())
ROLE_VALUES: dict[str, tuple[str, ...]] = {
    role: tuple(_LISTS["subjects" if role == "objects" else role]) for role in ROLES
}

_SPELLINGS = {name.replace(" ", ""): name for name in ROLE_VALUES["subjects"] if " " in name}
_SPELLINGS |= {"c d": "cd", "t v": "tv", "on/in": "on or in", "garbagepen": "garbage can"}
_MISSPELT = re.compile("|".join(sorted(_SPELLINGS, key=len, reverse=True)))
_PUNCTUATION = str.maketrans({",": " , ", "\N{FULLWIDTH COMMA}": " , ", "(": " "} | dict.fromkeys("*)?.", ""))
_SPOKEN_ORDER = ("yes/no", "number", "action", "subjects", "prep", "objects", "state", "order")


def parse_roles(question_text: str, answer: str) -> dict[str, str]:
    """The roles that the answer fills, in the order of ROLES."""
    options = _options(question_text)
    return dict(_roles_in(_choose(options, answer) if options else answer))


def render_roles(question_text: str, roles: Mapping[str, str]) -> str:
    """A phrase that parses back to these roles or, where none does, to the nearest that were found."""
    wanted = {role: roles[role] for role in _SPOKEN_ORDER if roles.get(role)}
    best, best_overlap = "", -1.0
    for phrase in _phrases(_options(question_text), wanted):
        overlap = role_overlap(parse_roles(question_text, phrase), wanted)
        if overlap == 1:
            return phrase
        if overlap > best_overlap:
            best, best_overlap = phrase, overlap
    return best


def role_overlap(a: Mapping[str, str], b: Mapping[str, str]) -> float:
    """Roles that agree, over roles that either side fills. Two answers without any role agree."""
    filled = a.keys() | b.keys()
    return sum(a.get(role) == b.get(role) for role in filled) / len(filled) if filled else 1.0


def _options(question_text: str) -> list[str]:
    """The two events that an order question offers, as it spells them. Other questions have none."""
    offers = [part for part in question_text.split(",") if " or " in part]
    if not offers or not ("first" in question_text or "later" in question_text):
        return []
    return [option.strip() for option in offers[-1].split(" or ")[:2]]


def _choose(options: list[str], answer: str) -> str:
    if answer in options:
        return ROLE_VALUES["order"][options.index(answer)]
    if "unanswerable" in answer or "nothing" in answer:
        return "unanswerable"
    former, latter = (len({*option.split()} & {*answer.split()}) for option in options)
    return "former" if former > latter else "latter"


@lru_cache(maxsize=2**14)
def _roles_in(answer: str) -> dict[str, str]:
    text = _MISSPELT.sub(lambda match: _SPELLINGS[match[0]], answer).lower().translate(_PUNCTUATION)
    words = set(text.split())
    roles = {}
    for role, values in ROLE_VALUES.items():
        found = {value: at for value in values if (at := _position(value, text, words)) is not None}
        if not found or (role == "prep" and "on" in found and "turning on" in text):
            continue
        if role != "objects":
            roles[role] = min(found, key=lambda value: (found[value], -len(value), value))
            continue
        last = max(found, key=lambda value: (found[value] + len(value), len(value), value))
        if last != roles["subjects"]:
            roles[role] = last
    return roles


def _position(value: str, text: str, words: set[str]) -> int | None:
    """A value needs whole words to match, but its position may lie inside another word: "to" in "potato"."""
    parts = value.split()
    if (glued := "".join(parts)) in words:
        return text.index(glued)
    return min(map(text.index, parts)) if words.issuperset(parts) else None


def _phrases(options: list[str], roles: Mapping[str, str]) -> Iterator[str]:
    """Ways to say the roles, the most natural first."""
    if options:
        if roles.get("order") in ROLE_VALUES["order"]:
            option = options[ROLE_VALUES["order"].index(roles["order"])]
            yield from (option.rstrip("?. "), option)
        yield "unanswerable"
        return
    # One value may bring another with it, as "wine bottle" brings the state "wine".
    said = [
        value
        for role, value in roles.items()
        if role != "state" or not any(value in other.split() for other in roles.values() if other != value)
    ]
    if roles.keys() == {"subjects", "objects"}:
        yield " and ".join(said)
    if "prep" in roles and "objects" not in roles and "action" not in roles:
        yield " ".join(sorted(said, key=lambda value: value != roles["prep"]))
    yield " ".join(said)
    # An article keeps "hit vase" from being respelt as if it held "t v".
    yield " ".join(f"the {value}" if value in ROLE_VALUES["objects"] else value for value in said)
    for first, second in combinations(range(len(roles)), 2):
        swapped = list(roles.values())
        swapped[first], swapped[second] = swapped[second], swapped[first]
        yield " ".join(swapped)
