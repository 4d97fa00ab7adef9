"""Reads the settings that matter from a `pgbouncer.ini`."""

from __future__ import annotations

import configparser
import re
from typing import Any

from msgspec import Struct

from leaklint.ir.source import Unreadable

_DEFAULT_MAX_CLIENTS = 100
_MODES = ("session", "transaction", "statement")
_TEMPLATE = re.compile(r"[${<%@]|^[A-Z_]*$")
"""A variable that is filled in when the file is deployed."""


class Pooler(Struct, frozen=True):
    by_transaction: bool
    """Whether a server connection is lent for one transaction at a time."""
    max_clients: int | None = None
    client_idle_timeout: float = 0
    refuses_prepared: bool = False
    ignored_parameters: tuple[str, ...] = ()


def read_pooler(source: bytes) -> Pooler:
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, allow_no_value=True, inline_comment_prefixes=";#"
    )
    try:
        # PgBouncer has no continuation lines, so indentation means nothing.
        parser.read_file(line.strip() for line in source.decode("utf-8-sig", "replace").splitlines())
        sections = {
            name.lower(): {key: (value or "").strip("'\"") for key, value in parser[name].items()}
            for name in parser.sections()
        }
        settings = sections["pgbouncer"]
        mode = settings.get("pool_mode", "session")
        modes = [
            next(iter(re.findall(r"pool_mode\s*=\s*(\w+)", entry)), mode)
            for entry in sections.get("databases", {}).values()
        ]
        if not all(each.lower() in _MODES or _TEMPLATE.search(each) for each in (mode, *modes)):
            raise Unreadable(f"its pool_mode is not one of {', '.join(_MODES)}")
        return Pooler(
            by_transaction=any(each.lower() in ("transaction", "statement") for each in modes or [mode]),
            max_clients=_number(settings, "max_client_conn", int) or _DEFAULT_MAX_CLIENTS,
            client_idle_timeout=_number(settings, "client_idle_timeout", float) or 0,
            refuses_prepared=_number(settings, "max_prepared_statements", int) == 0,
            ignored_parameters=tuple(re.findall(r"\w+", settings.get("ignore_startup_parameters", ""))),
        )
    except configparser.Error as error:  # Its message would quote the line, which may hold a password.
        raise Unreadable("it is not an INI file", getattr(error, "lineno", 1)) from error
    except KeyError as error:
        raise Unreadable("it has no [pgbouncer] section") from error


def _number(settings: dict[str, str], key: str, kind: type[int] | type[float]) -> Any:
    """None if the key is missing, or is a template's variable."""
    try:
        return kind(settings.get(key, ""))
    except ValueError:
        return None
