"""What can be known about the people in the videos, and the ways of saying it."""

from collections.abc import Mapping
from typing import NamedTuple

_FIRST = (
    "Ada Amir Bella Boris Carla Chen Clara Daniel Diego Elena Emma Felix Fiona George Grace Hana Hugo Ines "
    "Ivan Jack Julia Karim Laura Leo Lucy Marco Maya Nina Noah Olga Oscar Paula Peter Rosa Sam Sofia Tom "
    "Vera Victor Zoe"
)
_LAST = (
    "Adams Bauer Becker Clark Costa Davis Diaz Evans Fischer Garcia Gupta Hansen Hill Ito Jensen Kelly Khan "
    "Kim Larsen Lopez Martin Meyer Moore Murphy Nelson Novak Olsen Patel Perez Quinn Reed Rossi Santos Silva "
    "Singh Tanaka Turner Wagner Wang Weber"
)
FIRST_NAMES, LAST_NAMES = _FIRST.split(), _LAST.split()


class Topic(NamedTuple):
    """In the texts, {who} is a person, {thing} an object in their video and {it} the answer."""

    question: str
    statements: Mapping[str, tuple[str, ...]]  # by split; no split has another's wording
    answers: Mapping[str, str]  # as a choice -> in other words


def _by_split(*statements: str) -> dict[str, tuple[str, ...]]:
    *train, val, test = statements
    return {"train": tuple(train), "val": (val,), "test": (test,)}


FACTS = (
    Topic(
        "Who gave {who} the {thing}?",
        _by_split(
            "The {thing} of {who} was a present from {it}.",
            "{who} got that {thing} from {it} last year.",
            "It was from {it} that {who} received the {thing}.",
            "{who} owns a {thing}, a birthday gift from {it}.",
        ),
        {
            "a neighbor": "someone next door",
            "a colleague": "a coworker",
            "a grandmother": "granny",
            "a landlord": "the owner of the flat",
            "a classmate": "a friend from school",
            "a sibling": "a brother",
        },
    ),
    Topic(
        "What does {who} do for a living?",
        _by_split(
            "{who} works as {it}.",
            "{who} has been employed as {it} for years.",
            "By profession {who} is {it}.",
            "{who} earns a salary as {it}.",
        ),
        {
            "a doctor": "a physician",
            "a lawyer": "an attorney",
            "a cook": "a chef",
            "a pilot": "an airline captain",
            "a reporter": "a journalist",
            "a programmer": "a software developer",
        },
    ),
    Topic(
        "What is {who} afraid of?",
        _by_split(
            "{who} has a phobia of {it}.",
            "Nothing scares {who} more than {it}.",
            "{who} panics at the thought of {it}.",
            "{who} has always been terrified by {it}.",
        ),
        {
            "storms": "thunder and lightning",
            "snakes": "vipers and cobras",
            "heights": "tall ladders and cliffs",
            "darkness": "unlit rooms at night",
            "needles": "injections",
            "insects": "bugs",
        },
    ),
    Topic(
        "Which pet does {who} have?",
        _by_split(
            "{who} looks after {it} at home.",
            "{who} adopted {it} from a shelter.",
            "Every morning {who} feeds {it}.",
            "{who} shares the house with {it}.",
        ),
        {
            "a dog": "a puppy",
            "a cat": "a kitten",
            "a rabbit": "a bunny",
            "a bird": "a parrot",
            "a turtle": "a tortoise",
            "a horse": "a pony",
        },
    ),
    Topic(
        "Where did {who} grow up?",
        _by_split(
            "{who} was raised in {it}.",
            "{who} spent a happy childhood in {it}.",
            "As a child {who} lived in {it}.",
            "{who} was born and brought up in {it}.",
        ),
        {
            "France": "Paris",
            "Japan": "Tokyo",
            "Egypt": "Cairo",
            "Italy": "Rome",
            "Canada": "Toronto",
            "Australia": "Sydney",
        },
    ),
    Topic(
        "What is the hobby of {who}?",
        _by_split(
            "{who} spends every weekend {it}.",
            "In any spare hour {who} enjoys {it}.",
            "{who} relaxes by {it}.",
            "The favorite pastime of {who} is {it}.",
        ),
        {
            "running": "jogging",
            "cycling": "riding a bike",
            "gardening": "growing flowers",
            "baking": "making cakes",
            "singing": "performing in a choir",
            "hiking": "walking in the mountains",
        },
    ),
)

SPEECH = Topic(
    "Where is {who} going next?",
    _by_split(
        "I must get to {it} soon.",
        "After this I am off to {it}.",
        "They expect me at {it} by noon.",
        "My next stop is {it}.",
    ),
    {
        "the cinema": "the movies",
        "the hospital": "the clinic",
        "the supermarket": "the grocery store",
        "the gym": "the fitness club",
        "the university": "the campus",
        "the pub": "the bar",
    },
)
SMALL_TALK = ("What a day.", "Now, let me see.", "That will do.", "Nearly done.")
