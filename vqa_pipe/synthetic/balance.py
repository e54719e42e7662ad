"""Choose the questions whose answers a model without the video would be least likely to guess."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random

from vqa_pipe.synthetic.questions import TEMPLATES
from vqa_pipe.synthetic.story import Story


class Examiner:
    """Remembers what it has asked. Each split needs its own: a shared one would make the answers that are
    common in training rare in the test."""

    def __init__(self) -> None:
        self._answers: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by question

    def ask(self, story: Story, rng: Random) -> Iterator[dict[str, str]]:
        for template in TEMPLATES:
            pairs = list(template.pairs(story))
            rng.shuffle(pairs)
            pairs.sort(key=lambda pair: self._guessability(*pair))
            for question, answer in pairs[: template.quota]:
                self._answers[question][answer] += 1
                yield {"question": question, "answer": answer, "question_type": template.question_type}

    def _guessability(self, question: str, answer: str) -> float:
        """The answer's share so far, drawn towards a third for a question that has seldom been asked."""
        answers = self._answers[question]
        return (answers[answer] + 1) / (answers.total() + 3)
