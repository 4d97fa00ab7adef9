"""Runs leaklint, and the tools that call it, as a user would."""

import io
import os
import resource
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from leaklint.cli import main

BIN = Path(sys.executable).parent
MEMORY_CAP, CPU_SECONDS = 2 * 2**30, 60
_DISPLAY_VARIABLES = ("NO_COLOR", "FORCE_COLOR", "COLUMNS")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def call(*arguments):
    """The command, in this process."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(["--no-cache", *arguments] if arguments[:1] not in [("rules",), ("explain",)] else arguments)
    return Outcome(status, out.getvalue(), err.getvalue())


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if name not in _DISPLAY_VARIABLES}
    return inherited | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | variables


def spawn(*command, stdin=b"", env=None, **options):
    """Any command, in a process of its own."""
    done = subprocess.run(command, input=stdin, capture_output=True, env=env or environment(), timeout=300, **options)
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


def capped():
    """For `preexec_fn`: a run that would hang or exhaust memory dies instead."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
