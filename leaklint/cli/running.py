"""Options that change how the work is done, and never what it finds."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from leaklint.cli.progress import ProgressBar
from leaklint.project.findings import UsageError


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", metavar="FOLDER", help="keep the cache here (default: .leaklint_cache in each project)")
    add("--jobs", "-j", type=int, metavar="N", help="use at most N processes (default: one for each core)")


def arguments(options: Namespace) -> dict[str, Any]:
    """For `lint`."""
    if options.jobs is not None and options.jobs < 1:
        raise UsageError("--jobs must be 1 or more")
    cache = False if options.no_cache else options.cache_dir or True
    return {"jobs": options.jobs, "cache": cache, "progress": ProgressBar() if sys.stderr.isatty() else None}
