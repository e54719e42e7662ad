"""VQA's consensus accuracy, under both versions of the official evaluator, oddities included."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

AGREEING = 3  # an answer is wholly right if this many people gave it

_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_DIGIT_COMMA = re.compile(r"\d,\d")
_PERIOD = re.compile(r"\.(?!\d)")
_MOST_PERIODS = 32  # the evaluator passes a flag where a count belongs
_ARTICLES = {"a", "an", "the"}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten"
_DIGITS = {"none": "0"} | {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_CONTRACTED = """
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't needn't
    oughtn't shan't shouldn't wasn't weren't won't wouldn't
    could've might've must've not've should've they've we've what've where've who've would've you've
    couldn't've hadn't've mightn't've shouldn't've wouldn't've
    he'd how'd it'd someone'd something'd there'd they'd where'd who'd you'd
    he'd've it'd've she'd've somebody'd've someone'd've something'd've there'd've they'd've we'd've
    who'd've y'all'd've you'd've
    how'll it'll somebody'll someone'll something'll they'll what'll who'll why'll y'all'll you'll
    he's how's somebody's someone's that's there's what's when's where's who's why's
    there're they're what're why're you're
    ma'am o'clock 'ow's'at 'twas y'all
"""
# A contraction gets back one missing apostrophe. The evaluator has one entry the wrong way round.
_CONTRACTIONS = {
    word[:at] + word[at + 1 :]: word
    for word in _CONTRACTED.split()
    for at, mark in enumerate(word)
    if mark == "'"
} | {"somebody'd": "somebodyd"}


def accuracy_2021(prediction: str, answers: Sequence[str]) -> float:
    """Both sides are normalised, unless the people all agree: then neither is."""
    prediction, answers = _trimmed(prediction), [_trimmed(each) for each in answers]
    if len(set(answers)) > 1:
        prediction, answers = _normalised(prediction), [_normalised(each) for each in answers]
    return _agreement(prediction, answers)


def accuracy_2016(prediction: str, answers: Sequence[str]) -> float:
    """The prediction is always normalised. The people's answers only lose punctuation, if they differ."""
    if len(set(answers)) > 1:
        answers = [_unpunctuated(each) for each in answers]
    return _agreement(_normalised(_trimmed(prediction)), answers)


RULES: dict[str, Callable[[str, Sequence[str]], float]] = {"2021": accuracy_2021, "2016": accuracy_2016}


def _agreement(prediction: str, answers: Sequence[str]) -> float:
    """The mean over leaving out each person in turn."""
    same = answers.count(prediction)
    votes = same * min(same - 1, AGREEING) + (len(answers) - same) * min(same, AGREEING)
    return votes / (AGREEING * len(answers))


def _trimmed(answer: str) -> str:
    return answer.replace("\n", " ").replace("\t", " ").strip()


@lru_cache(maxsize=2**16)
def _unpunctuated(answer: str) -> str:
    has_number = _DIGIT_COMMA.search(answer)
    replacements = {
        ord(mark): "" if has_number or f"{mark} " in answer or f" {mark}" in answer else " "
        for mark in _MARKS
    }
    return _PERIOD.sub("", answer.translate(replacements), count=_MOST_PERIODS)


@lru_cache(maxsize=2**16)
def _normalised(answer: str) -> str:
    words = (_DIGITS.get(word, word) for word in _unpunctuated(answer).lower().split())
    return " ".join(_CONTRACTIONS.get(word, word) for word in words if word not in _ARTICLES)
