"""A one-line progress bar for a terminal. It appears only once a run has taken a while, and leaves nothing behind."""

from __future__ import annotations

import sys
import time

_DELAY_SECONDS = 0.7
_REFRESH_SECONDS = 0.1
_WIDTH = 24


class ProgressBar:
    def __init__(self) -> None:
        self._next_draw = time.monotonic() + _DELAY_SECONDS
        self._is_shown = False

    def __call__(self, done: int, total: int) -> None:
        if done >= total:
            self._next_draw = time.monotonic() + _DELAY_SECONDS
            self._draw("" if self._is_shown else None)
        elif time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _REFRESH_SECONDS
            self._draw(f"[{'#' * (_WIDTH * done // total):<{_WIDTH}}] {done}/{total} files")

    def _draw(self, line: str | None) -> None:
        if line is not None:
            self._is_shown = bool(line)
            sys.stderr.write(f"\r{line}\x1b[K")
            sys.stderr.flush()
