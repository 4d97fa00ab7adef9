"""Memoises questions that may lead back to themselves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from msgspec import Struct

from leaklint.ir.ledger import Ledger, Node

T = TypeVar("T")


class _Unsettled(Struct):
    depth: int
    """The depth of the open question that this answer leans on."""
    answer: Any


class Recursion:
    """A question met again while it is open gets an assumed answer.

    Answers that lean on an assumption are forgotten once that question is settled, so that results
    do not depend on which question was asked first.
    """

    def __init__(self, ledger: Ledger | None) -> None:
        self._ledger = ledger
        self._depth = 0
        self._leans_on = sys.maxsize
        self._unsettled: list[tuple[dict[Any, Any], Hashable]] = []

    def answer(
        self, work: Node, memo: dict[Any, Any], key: Hashable, assumed: T, compute: Callable[..., T], *arguments: Any
    ) -> T:
        """The ledger puts whatever the answer rests on down to `work`, and notes that the asker uses that."""
        ledger = self._ledger
        if ledger and ledger.owner != work:
            ledger.uses(work)
            asker, ledger.owner = ledger.owner, work
            try:
                return self.answer(work, memo, key, assumed, compute, *arguments)
            finally:
                ledger.owner = asker
        known = memo.get(key, memo)
        if known is not memo:
            return self.recall(known)  # type: ignore[no-any-return]
        depth, leans_on, mark = self._depth, self._leans_on, len(self._unsettled)
        memo[key] = _Unsettled(depth, assumed)
        self._depth, self._leans_on = depth + 1, sys.maxsize
        try:
            answer = compute(*arguments)
        except BaseException:
            self._unsettled.append((memo, key))
            self._forget(mark)
            self._depth, self._leans_on = depth, leans_on
            raise
        self._depth = depth
        if self._leans_on < depth:
            memo[key] = _Unsettled(self._leans_on, answer)
            self._unsettled.append((memo, key))
            self._leans_on = min(leans_on, self._leans_on)
        else:
            memo[key] = answer
            self._leans_on = leans_on
            if len(self._unsettled) > mark:
                self._forget(mark)
        return answer

    def recall(self, known: Any) -> Any:
        """The answer in a memo's entry."""
        if type(known) is _Unsettled:
            self._leans_on = min(self._leans_on, known.depth)
            return known.answer
        return known

    def _forget(self, mark: int) -> None:
        for memo, key in self._unsettled[mark:]:
            memo.pop(key, None)
        del self._unsettled[mark:]
