"""The report of `leaklint pools`, as text."""

from __future__ import annotations

import os
from collections.abc import Iterator

from leaklint.project.pools import Pool, Survey
from leaklint.report.text import printable

_HEADINGS = ("Pool", "Driver", "Size", "Acquire timeout", "Dead connections")
_BAR_WIDTH = 40
_LIMITS = {"budget": "a budget of", "pooler": "PgBouncer's limit of"}


def render(surveys: list[Survey]) -> str:
    return (
        "\n".join("".join(f"{printable(line)}\n" for line in _lines(each)) for each in surveys) or "No pools found.\n"
    )


def _lines(survey: Survey) -> Iterator[str]:
    rows = [_HEADINGS, *map(_cells, survey.pools)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield from (
        f"{os.path.relpath(path)} could not be read in full, and may have more." for path in survey.not_analysed
    )
    yield ""
    instances = f"{survey.instances} instance{'s' * (survey.instances > 1)}"
    demand = f"{instances} may open {'' if survey.is_complete else 'at least '}{survey.total} connections"
    if survey.limit is None or survey.limit_source is None:
        yield f"{demand}. Give --max-connections to see whether they fit."
        return
    yield f"{demand}, against {_LIMITS[survey.limit_source]} {survey.limit}."
    yield f"{_bar(survey.total, survey.limit)} {_verdict(survey, survey.limit)}"
    count, share = len(survey.pools), survey.size_that_fits or 0
    if share < count:
        yield "There is not one connection for each pool: run fewer instances, or put a pooler in front."
    elif count == 1:
        yield f"The pool may have {share}."
    elif count:
        yield f"The pools may have {share} between them: {share // count} each, if they go to one server."


def _cells(pool: Pool) -> tuple[str, ...]:
    size = pool.size_source if pool.size is None else f"{pool.size} ({pool.size_source})"
    return f"{os.path.relpath(pool.path)}:{pool.line}", pool.driver, size, pool.acquire_timeout, pool.dead_connections


def _bar(total: int, limit: int) -> str:
    """`#` is what fits, `.` what is spare, and `!` what is over."""
    scale = _BAR_WIDTH / max(total, limit)
    inside = min(round(limit * scale), _BAR_WIDTH - (total > limit))
    used = min(round(total * scale), inside)
    return f"[{'#' * used}{'.' * (inside - used)}]{'!' * (_BAR_WIDTH - inside)}"


def _verdict(survey: Survey, limit: int) -> str:
    if survey.total > limit:
        return f"{survey.total - limit} over"
    if survey.fits is False:
        return "over: a pool has no limit"
    return f"{limit - survey.total} spare" + ("" if survey.fits else ", before the pools of unknown size")
