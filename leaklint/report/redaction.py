"""Hides whatever could be a password in source that is about to be shown.

A password is not always labelled, and may be on a line that has another finding. So every string is hidden
unless it is plainly something else, and every comment is left out.
"""

from __future__ import annotations

import re

from leaklint.frontends.literals import is_comment, strings_and_comments

HIDDEN = "\0"
_SQL_WORDS = (
    "select|insert|update|delete|with|create|alter|drop|truncate|begin|commit|rollback|set|listen|pragma|"
    "from|where|and|or|join|order|group|limit|values|returning"
)
_HARMLESS = re.compile(rf"\s*(?:{_SQL_WORDS})\s|\s*(?:begin|commit|rollback)\W*$|(?:https?:/)?/[\w./{{}}$-]*$", re.I)
_SECRET_WORD = r"passw|pwd|secret|identified"
_SECRET_NUMBER = re.compile(rf"((?:{_SECRET_WORD})\w*\W{{1,6}})(\d+)", re.IGNORECASE)
_NAMED_SECRET = re.compile(rf"(?:{_SECRET_WORD})\w*\W*$", re.IGNORECASE)
_KEY = re.compile(r"(?:[\w)\]]\[|\.get\(|getenv\()$")
_OPENS_ENTRY = re.compile(r"[{,]\s*$")
_NESTED_IN_FIELD = re.compile(r"""(\b[ft]r?(?:"(?=[^"\n]*\{[^{}"\n]*")|'(?=[^'\n]*\{[^{}'\n]*')))(.*)""", re.I)
"""A field that reuses its string's quote turns the rest of the line inside out."""
_CONTEXT = 40


def masked(text: str, language: str) -> str:
    """The same lines and columns, with HIDDEN for each character of a secret and a space for each of a comment."""
    text = _NESTED_IN_FIELD.sub(lambda field: field[1] + re.sub(r"[^\r]", HIDDEN, field[2]), text)
    text = strings_and_comments(language).sub(_masked_literal, text)
    return _SECRET_NUMBER.sub(lambda number: number[1] + HIDDEN * len(number[2]), text)


def may_hold_secret(text: str, language: str) -> bool:
    return masked(text, language) != text


def _masked_literal(match: re.Match[str]) -> str:
    literal = match[0]
    if is_comment(literal):
        return re.sub(r"[^\n]", " ", literal)
    quotes = 3 if len(literal) >= 6 and literal[:3] == literal[0] * 3 else 1
    content = literal[quotes:-quotes]
    before, after = (
        match.string[max(0, match.start() - _CONTEXT) : match.start()],
        match.string[match.end() : match.end() + 1],
    )
    is_key = re.fullmatch(r"[\w-]+", content) and (
        _KEY.search(before) or (after == ":" and _OPENS_ENTRY.search(before))
    )
    is_harmless = _HARMLESS.match(content) and not re.search(_SECRET_WORD, content, re.IGNORECASE)
    if is_key or (is_harmless and not _NAMED_SECRET.search(before)):
        return literal
    return literal[:quotes] + re.sub(r"[^\n]", HIDDEN, content) + literal[-quotes:]
