"""The small language in which a knowledge file asks about a call's options."""

from __future__ import annotations

import re
from functools import cache

from msgspec import Struct

_TEST = re.compile(r"(?P<negated>not )?(?P<option>\S+)(?: (?P<operator>==|>|~) (?P<operand>.+)| (?P<given>given))?")


class Test(Struct, frozen=True):
    """`option` is true; or is `given`; or is `==` or `>` the operand; or, as text, matches it (`~`)."""

    option: str
    operator: str
    operand: str
    negated: bool


@cache
def parse_condition(condition: str) -> tuple[Test, ...]:
    """The tests of `a and not b == 0`. Raises ValueError if it is malformed."""
    tests = []
    for clause in condition.split(" and "):
        match = _TEST.fullmatch(clause)
        if not match:
            raise ValueError(f"cannot read the condition {clause!r}")
        test = Test(
            match["option"], match["operator"] or match["given"] or "", match["operand"] or "", bool(match["negated"])
        )
        if test.operator == ">" and not re.fullmatch(r"-?\d+(\.\d+)?", test.operand):
            raise ValueError(f"{test.operand!r} is not a number, in {clause!r}")
        if test.operator == "~":
            try:
                re.compile(test.operand)
            except re.error as error:
                raise ValueError(f"bad pattern in {clause!r}: {error}") from error
        tests.append(test)
    return tuple(tests)
