"""Source text as a bag of words, for searches that must not cost a parse."""

import re
from sys import intern

_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")
_PLAIN = bytes(byte if byte in _WORD_BYTES or byte > 127 else ord(" ") for byte in range(256))
_DOTTED = _PLAIN[: ord(".")] + b"." + _PLAIN[ord(".") + 1 :]


def words_of(code: str) -> frozenset[str]:
    """The identifiers in `code`. One that follows a dot keeps it: `pool.acquire()` gives `pool`, `.acquire`."""
    spaced = code.encode(errors="replace").translate(_DOTTED).decode()
    return frozenset(map(intern, spaced.replace(".", " .").split()))


def first_word(name: str) -> str:
    """The word by which to search for a module such as `@prisma/client` or `db-pool`."""
    return next(iter(re.findall(r"\w+", name)), name)


def vocabulary(source: bytes) -> set[bytes]:
    """The distinct identifiers of a whole file, comments and strings included."""
    return set(source.translate(_PLAIN).split())
