"""Replaces a source file so that, whenever the process dies, the file is whole: old or new."""

from __future__ import annotations

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


class NotWritten(Exception):
    """The file is as it was. The message says why."""


def replace_file(path: str, before: bytes, after: bytes) -> None:
    target = Path(os.path.realpath(path))  # A symlink stays one.
    try:
        status = target.stat()
        if not (status.st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
            raise NotWritten("it is read-only")
        handle, temporary = tempfile.mkstemp(prefix=".leaklint-", suffix=".tmp", dir=target.parent)
        try:
            with open(handle, "wb") as file:
                file.write(after)
                file.flush()
                os.fsync(handle)
            _copy_ownership(status, temporary)
            if target.read_bytes() != before:
                raise NotWritten("it changed since it was read")
            os.replace(temporary, target)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise NotWritten(error.strerror or str(error)) from error


def _copy_ownership(status: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(path, status.st_uid, status.st_gid)
    os.chmod(path, stat.S_IMODE(status.st_mode))
