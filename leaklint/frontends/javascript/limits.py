"""Refuses code that would take minutes. Each limit is far above what people write."""

from __future__ import annotations

from tree_sitter import Node

MOST_BYTES = 750_000
DEEPEST = 6_000
"""Levels of the syntax tree."""
_MOST_OPEN_COMMENTS = 5_000
"""From each of them, the parser reads to the end of the file."""


def refusal(source: bytes) -> str | None:
    """Why a file must not be parsed."""
    if len(source) > MOST_BYTES:
        return f"the file is larger than {MOST_BYTES // 1000} KB"
    return "a comment never ends" if source.count(b"/*", source.rfind(b"*/") + 1) > _MOST_OPEN_COMMENTS else None


def is_too_deep(node: Node, outside: Node | None) -> bool:
    level = [node]
    for depth in range(DEEPEST):
        # Only a node with enough below it can reach the limit.
        tall = (each for each in level if each != outside and each.descendant_count > DEEPEST - depth)
        if not (level := [child for each in tall for child in each.children]):
            return False
    return True
