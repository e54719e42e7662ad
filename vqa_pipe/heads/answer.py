"""What a head answers. Importing this loads no torch."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Answer:
    text: str
    confidence: float  # from 0 to 1
    start: float  # seconds: the event most attended to
    end: float

    def __repr__(self) -> str:
        return (
            f"Answer({self.text!r}, confidence {self.confidence:.0%}, {self.start:.2f} to {self.end:.2f} s)"
        )


@dataclass(frozen=True, repr=False)
class InformedAnswer(Answer):
    knowledge: tuple[str, ...]  # the facts that the head read, best first
