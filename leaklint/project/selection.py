"""Which rules run on a file."""

from __future__ import annotations

import re
from collections.abc import Iterable

from leaklint.project.findings import NOT_ANALYSED, UsageError
from leaklint.project.globs import Globs
from leaklint.project.settings import Config, Overrides
from leaklint.project.spelling import did_you_mean
from leaklint.rules.rule import all_rules


class Selection:
    """Raises UsageError for a code that names no rule."""

    def __init__(self, config: Config, overrides: Overrides) -> None:
        settings, source = config.settings, f"{config.path}: "
        codes = {code for code, rule in all_rules().items() if rule.is_default}
        codes = _applied(codes, settings.select, settings.extend_select, settings.ignore, source)
        self._codes = _applied(codes, overrides.select, overrides.extend_select, overrides.ignore, "")
        if NOT_ANALYSED not in _expanded(settings.ignore, source) | _expanded(overrides.ignore, ""):
            self._codes.add(NOT_ANALYSED)
        self._per_file = [
            (Globs([pattern], config.folder), _expanded(ignored, source))
            for pattern, ignored in settings.per_file_ignores.items()
        ]

    def codes_for(self, path: str) -> set[str]:
        return self._codes.difference(*(ignored for globs, ignored in self._per_file if globs.match(path)))


def codes_of(selector: str) -> list[str]:
    return list(_expanded([selector], ""))


def _applied(
    codes: set[str], select: Iterable[str] | None, extend: Iterable[str], ignore: Iterable[str], source: str
) -> set[str]:
    """Where a code is both selected and ignored, the more exact spelling wins, and `ignore` wins a tie."""
    chosen = dict.fromkeys(codes if select is None else (), 0) | _expanded([*(select or ()), *extend], source)
    ignored = _expanded(ignore, source)
    return {code for code, exactness in chosen.items() if exactness > ignored.get(code, -1)}


def _expanded(selectors: Iterable[str], source: str) -> dict[str, int]:
    """The codes that prefixes and names stand for, each with the length of its longest prefix."""
    rules, expanded = all_rules(), dict[str, int]()
    for selector in selectors:
        prefix = next((code for code, rule in rules.items() if rule.name == selector.lower()), selector.upper())
        prefix = "LK" if prefix == "ALL" else prefix
        codes = [code for code in rules if code.startswith(prefix)] if re.fullmatch(r"LK\d*", prefix) else []
        if not codes:
            known = [*rules, *(rule.name for rule in rules.values())]
            raise UsageError(f"{source}unknown rule {selector!r}{did_you_mean(selector, known)}")
        expanded |= {code: max(len(prefix), expanded.get(code, 0)) for code in codes}
    return expanded
