"""Suggestions for mistyped names."""

from collections.abc import Iterable


def did_you_mean(word: str, options: Iterable[str]) -> str:
    from difflib import get_close_matches

    by_folded = {option.casefold(): option for option in options}
    nearest = get_close_matches(word.casefold(), by_folded, 1, 0.5)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
