"""Reads a file that was found in a project, and so may be anything."""

from __future__ import annotations

import os
import stat

MOST_BYTES = 32 * 2**20
"""Even searching a file for database code takes many times its size in memory."""


def read_file(path: str) -> bytes:
    """Raises OSError."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe would never end.
        raise OSError(0, "not a regular file")
    if status.st_size > MOST_BYTES:
        raise OSError(0, f"larger than {MOST_BYTES >> 20} MiB")
    with open(path, "rb", buffering=0) as file:
        return file.readall()
