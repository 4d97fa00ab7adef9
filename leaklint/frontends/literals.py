"""Finds strings and comments without parsing."""

from __future__ import annotations

import re

# A literal that never ends matches too, or each quote inside it would start the search again.
_QUOTED = r"""
    "[^"\\\n]*(?:\\.[^"\\\n]*)*"?
  | '[^'\\\n]*(?:\\.[^'\\\n]*)*'?
"""
_PYTHON = r'''
    \#[^\n]*
  | """[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*(?:""")?
  | \'\'\'[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*(?:\'\'\')?
'''
_JAVASCRIPT = r"""
    //[^\n]*
  | /\*.*?(?:\*/|\Z)
  | `[^`\\]*(?:\\.[^`\\]*)*`?
"""


def strings_and_comments(language: str) -> re.Pattern[str]:
    return re.compile(f"{_PYTHON if language == 'python' else _JAVASCRIPT} | {_QUOTED}", re.VERBOSE | re.DOTALL)


def is_comment(literal: str) -> bool:
    return literal[0] in "#/"
