"""Refuses code that would crash the parser or exhaust memory. Each limit is far above what people write.

LibCST recurses in native code, and takes up to 3 KB of stack and heap for a token. Past that it does not raise:
the process dies.
"""

from __future__ import annotations

import re

from leaklint.frontends.literals import is_comment, strings_and_comments
from leaklint.ir.source import Unreadable

MOST_BYTES = 4 * 2**20
"""In a file."""
MOST_TOKENS = 150_000
"""In a function or other statement."""
DEEPEST = 6_000
"""Tokens in an expression with no comma to break it, its enclosing brackets included; or `elif`s in a row."""

_TOKEN = re.compile(r"\\\n|\w+|\n *|\S")
_HAS_FIELDS = re.compile(r"[ft]r?$", re.IGNORECASE)


def check_size(source: bytes) -> None:
    if len(source) > MOST_BYTES:
        raise Unreadable(f"the file is larger than {MOST_BYTES >> 20} MiB")


def check_statement(text: str, lines_before: int) -> None:
    if len(text) <= DEEPEST:
        return
    code = strings_and_comments("python").sub(_as_tokens, text)
    outside: list[int] = []  # The depth at each open bracket.
    elifs: dict[str, int] = {}  # By indentation.
    depth, indentation, in_lambda = 0, "", False
    for count, match in enumerate(_TOKEN.finditer(code)):
        token = match[0]
        if token == "\\\n":
            continue
        if token[0] == "\n":
            depth, indentation = (depth, indentation) if outside else (0, token)
        elif token in ",;" and not in_lambda:
            depth = outside[-1] if outside else 0
        elif token in ")]}":
            depth = outside.pop() if outside else 0
        else:
            if token in ("if", "elif") and depth == 0:
                elifs[indentation] = elifs.get(indentation, 0) + 1 if token == "elif" else 0
            depth += 1
            in_lambda = token == "lambda" or (in_lambda and token != ":")  # Its parameters' commas break nothing.
            if token in "([{":
                outside.append(depth)
        if count > MOST_TOKENS:
            raise Unreadable(f"this statement has more than {MOST_TOKENS:,} tokens", lines_before + 1)
        if max(depth, elifs.get(indentation, 0)) > DEEPEST:
            line = lines_before + 1 + code.count("\n", 0, match.start())
            raise Unreadable(f"the code nests or chains more than {DEEPEST:,} deep", line)


def _as_tokens(literal: re.Match[str]) -> str:
    """A string is one token, but for its fields, which are code."""
    text = literal[0]
    if is_comment(text):
        return ""
    has_fields = _HAS_FIELDS.search(literal.string[max(0, literal.start() - 2) : literal.start()])
    fields = text[text.find("{") : text.rfind("}") + 1] if has_fields and "{" in text else ""
    return (f"({fields})" if fields else "'") + "\\\n" * (text.count("\n") - fields.count("\n"))
