"""Says whether each hole in a statement stands where a value could be bound."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from leaklint.analysis.values.text import Concat, Either, Hole, Text

_TOKEN = re.compile(r"--|/\*|\*/|\n|[<>=!~*@&|#^-]*[<>=~]\*?|\w+|\S")
_CANNOT_BIND = frozenset(
    "CREATE ALTER DROP TRUNCATE GRANT REVOKE COMMENT SET PRAGMA LISTEN UNLISTEN NOTIFY PUT GET REMOVE USE".split()
)
_BEFORE_VALUE = frozenset(
    "= == != <> < <= > >= <=> ~ ~* !~ !~* LIKE ILIKE REGEXP RLIKE GLOB MATCH BETWEEN IN LIMIT OFFSET".split()
)
_CLOSERS = {"'": "'", '"': '"', "`": "`", "--": "\n", "/*": "*/"}
_MAX_SCANS = 16
_MAX_NESTING = 6


class Placement(Struct, frozen=True):
    hole: Hole
    binds: bool
    """Whether a parameter could stand here."""
    is_whole: bool = False
    """Nothing else is in the statement."""
    leads: bool = False


class _Scan(Struct, frozen=True):
    """How far one reading of the text has got."""

    verb: str = ""
    """Empty at the start, then `bind` or `fixed`."""
    closer: str = ""
    """What ends the quote or comment that is open."""
    expects: str = ""
    """`value`, `IN`, `VALUES`, `row` (after a row of VALUES), or nothing."""
    lists: tuple[str, ...] = ()
    """For each open bracket from the first list of values on, the keyword that made it one, if any did."""
    in_between: bool = False
    pending: Placement | None = None
    """The hole just read. What follows it has a say in what it is."""


def placements(text: Text) -> list[Placement]:
    reader = _Reader()
    for scan in reader.read(text, _Scan()):
        if scan.pending:
            reader.found[replace(scan.pending, is_whole=scan.pending.leads)] = None
    return list(reader.found)


class _Reader:
    def __init__(self) -> None:
        self.found: dict[Placement, None] = {}
        self.memo: dict[tuple[Text, _Scan], list[_Scan]] = {}

    def read(self, text: Text, scan: _Scan) -> list[_Scan]:
        if (text, scan) not in self.memo:
            self.memo[text, scan] = list(dict.fromkeys(self.read_new(text, scan)))[:_MAX_SCANS]
        return self.memo[text, scan]

    def read_new(self, text: Text, scan: _Scan) -> list[_Scan]:
        if isinstance(text, str):
            return [self.literal(text, scan)]
        if isinstance(text, Hole):
            return [self.hole(text, scan)]
        if isinstance(text, Either):
            return [after for option in text.options for after in self.read(option, scan)] or [scan]
        if isinstance(text, Concat):
            return self.in_turn(text.pieces, [scan])
        once = self.read(text.piece, scan)
        return once + self.in_turn([text.separator, text.piece], once)

    def in_turn(self, pieces: list[Text], scans: list[_Scan]) -> list[_Scan]:
        for piece in pieces:
            scans = list(dict.fromkeys(after for scan in scans for after in self.read(piece, scan)))[:_MAX_SCANS]
        return scans

    def hole(self, hole: Hole, scan: _Scan) -> _Scan:
        if scan.pending:
            self.found[scan.pending] = None
        binds = scan.verb != "fixed" and (scan.closer == "'" or (not scan.closer and scan.expects in ("value", "IN")))
        expects = scan.expects if scan.closer else ""
        placement = Placement(hole, binds, leads=not scan.verb)
        is_open = placement.leads or (binds and not scan.closer)
        if not is_open:  # Readings that differ only in a settled hole can go on as one.
            self.found[placement] = None
        return replace(scan, verb=scan.verb or "bind", expects=expects, pending=placement if is_open else None)

    def literal(self, text: str, scan: _Scan) -> _Scan:
        if scan.pending and text.strip():
            is_qualifier = text[0] == "." and not scan.closer
            self.found[replace(scan.pending, binds=False) if is_qualifier else scan.pending] = None
            scan = replace(scan, pending=None)
        for token in _TOKEN.findall(text):
            if scan.closer:
                scan = replace(scan, closer="") if token == scan.closer else scan
            elif token in _CLOSERS:
                scan = replace(scan, closer=_CLOSERS[token], expects=scan.expects if token in ("--", "/*") else "")
            elif token != "\n":
                scan = _after(token.upper(), scan)
        return scan


def _after(token: str, scan: _Scan) -> _Scan:
    if token == ";":
        return _Scan(pending=scan.pending)
    verb = scan.verb or ("fixed" if token in _CANNOT_BIND else "bind")
    lists, expects = scan.lists, ""
    if token == "(":
        kind = scan.expects if scan.expects in ("IN", "VALUES") else ""
        lists, expects = (*lists[-_MAX_NESTING:], kind) if kind or any(lists) else (), "value" if kind else ""
    elif token == ")":
        lists, expects = lists[:-1], "row" if lists[-1:] == ("VALUES",) else ""
    elif token == ",":
        expects = "VALUES" if scan.expects == "row" else "value" if lists and lists[-1] else ""
    elif token == "SELECT" and lists:
        lists = (*lists[:-1], "")
    elif token in ("IN", "VALUES"):
        expects = token
    elif token in _BEFORE_VALUE or (token == "AND" and scan.in_between):
        expects = "value"
    return _Scan(verb, "", expects, lists, token == "BETWEEN" or (scan.in_between and token != "AND"), scan.pending)
