"""For functions whose keyword arguments are a `TypedDict`, which Python does not check."""

from collections.abc import Iterable
from difflib import get_close_matches


def check_keywords(function: str, given: Iterable[str], options: type, otherwise: str = "") -> None:
    """Raise a TypeError, as Python does for any other function, with the nearest keyword or `otherwise`."""
    for name in given:
        if name not in options.__annotations__:
            close = get_close_matches(name, options.__annotations__, n=1)
            advice = f"did you mean {close[0]!r}?" if close else otherwise
            problem = f"{function}() got an unexpected keyword argument {name!r}"
            raise TypeError(f"{problem}; {advice}" if advice else problem)
