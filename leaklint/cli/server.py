"""`leaklint server`."""

from __future__ import annotations

from collections.abc import Sequence

from leaklint.cli.parsing import CLEAN, Parser


def run(arguments: Sequence[str]) -> int:
    parser = Parser("leaklint server", "Runs the language server on standard input and output.")
    parser.add_argument("--stdio", action="store_true", help="the only transport; some clients insist on naming it")
    parser.read(arguments)
    from leaklint.lsp.server import Server

    Server().serve()
    return CLEAN
