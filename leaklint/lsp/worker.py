"""Lints in a process of its own, so that the server answers meanwhile and outlives a parser's crash."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection

from leaklint.project.api import lint
from leaklint.project.findings import Finding, UsageError, not_analysed
from leaklint.project.session import Session

_PAUSE_SECONDS = 2
_MOST_RUNS_UNCOLLECTED = 30
"""Collecting garbage takes longer than a check does, so it waits for a pause in the typing."""


class Worker:
    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._requests, theirs = context.Pipe()
        self._process = context.Process(target=_answer, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def findings(self, path: str, unsaved: Mapping[str, bytes], folder: str) -> list[Finding]:
        """`folder` stands for the working directory: the project of a file that has no other."""
        if not self._process.is_alive():
            self._start()
        try:
            self._requests.send((path, unsaved, folder))
            found: list[Finding] = self._requests.recv()
        except (EOFError, OSError):
            self.stop()
            return [not_analysed(path, "the process that was analysing it died")]
        return found

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _answer(requests: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends when the server's end of the pipe closes.
    session = Session()
    gc.disable()
    with suppress(EOFError, ConnectionError):
        while True:
            for _ in range(_MOST_RUNS_UNCOLLECTED):
                path, unsaved, folder = requests.recv()
                requests.send(_findings(path, unsaved, folder, session))
                if not requests.poll(_PAUSE_SECONDS):
                    break
            gc.collect()


def _findings(path: str, unsaved: Mapping[str, bytes], folder: str, session: Session) -> list[Finding]:
    try:
        os.chdir(folder)
        return lint([path], force_exclude=True, sources=unsaved, session=session).findings
    except (UsageError, OSError) as error:
        return [not_analysed(path, str(error))]
