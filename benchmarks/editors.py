"""The rows for editors: the flake8 plugin, and the language server from a change to its diagnostics."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.bench import LEAKLINT, Bench, command, database_files, edit, edited, forget
from benchmarks.rows import Line, require_same
from benchmarks.timing import Command, Run, peak_megabytes, run, typical


def plugin(bench: Bench) -> Iterator[Line]:
    """The time includes flake8's own checks, which it runs whatever is selected."""
    folder, cold, warm, peers = bench.copy_of("corpus"), [], [], []
    for file in database_files(folder) * bench.repeats:
        flake8: Command = [LEAKLINT.with_name("flake8"), "--isolated", "--select", "LK", file]
        forget(folder)
        cold.append(run(flake8, folder))
        edit(folder / file)
        warm.append(run(flake8, folder))
        peers.append(bench.bandit(folder, file))
        require_same("flake8", warm[-1:], command(folder, "--no-cache", file).lines, "the command")
    yield Line("One database file, cold: flake8", typical(cold), "bandit", typical(peers))
    yield Line("One database file, edited: flake8", typical(warm), "bandit", typical(peers))


def server(bench: Bench) -> Iterator[Line]:
    folder, opens, changes, peers = bench.copy_of("corpus"), [], [], []
    for file in database_files(folder):
        forget(folder)
        editor = _Editor(folder, file)
        opening, typing = editor.open(), []
        for _ in range(bench.repeats):
            typing.append(editor.change())
            peers.append(bench.bandit(folder, file))
        megabytes = editor.quit()
        (folder / file).write_bytes(editor.text.encode())
        require_same("The server", typing[-1:], command(folder, "--no-cache", file).lines, "the command")
        opens.append(Run(opening.seconds, megabytes))
        changes += [Run(each.seconds, megabytes) for each in typing]
    yield Line("Server, from opening a file to diagnostics, cold", typical(opens), "bandit", typical(peers))
    yield Line("Server, from a change to diagnostics", typical(changes), "bandit", typical(peers), 1 / 3)
    slowest = max(zip(changes, peers, strict=True), key=lambda pair: pair[0].seconds / pair[1].seconds)
    yield Line("Server, from a change to diagnostics: the worst", slowest[0], "bandit", slowest[1])


class _Editor:
    """Has one file open in a server of its own."""

    def __init__(self, folder: Path, file: str) -> None:
        self.text = (folder / file).read_text(encoding="utf-8")
        self._file, self._version = file, 0
        self._document = {"uri": (folder / file).as_uri(), "languageId": "python"}
        self._server = subprocess.Popen([LEAKLINT, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        capabilities = {"general": {"positionEncodings": ["utf-32"]}}
        self._send("initialize", {"rootUri": folder.as_uri(), "capabilities": capabilities}, id=1)
        self._receive()
        self._send("initialized", {})

    def open(self) -> Run:
        return self._timed("didOpen", {"textDocument": self._document | {"version": 0, "text": self.text}})

    def change(self) -> Run:
        """The same edit as in the other rows, but unsaved."""
        self._version += 1
        self.text = edited(self.text.encode()).decode()
        document = {"uri": self._document["uri"], "version": self._version}
        return self._timed("didChange", {"textDocument": document, "contentChanges": [{"text": self.text}]})

    def quit(self) -> float:
        """Returns the memory of its largest process."""
        self._send("shutdown", None, id=2)
        self._receive()
        self._send("exit", None)
        return peak_megabytes(self._server)

    def _timed(self, event: str, params: object) -> Run:
        started = time.perf_counter()
        self._send(f"textDocument/{event}", params)
        diagnostics = self._receive()["params"]["diagnostics"]
        return Run(time.perf_counter() - started, 0, frozenset(map(self._as_line, diagnostics)))

    def _as_line(self, diagnostic: dict[str, Any]) -> str:
        start = diagnostic["range"]["start"]
        return (
            f"{self._file}:{start['line'] + 1}:{start['character'] + 1}: {diagnostic['code']} {diagnostic['message']}"
        )

    def _send(self, method: str, params: object, **fields: int) -> None:
        assert self._server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._server.stdin.flush()

    def _receive(self) -> Any:
        assert self._server.stdout
        headers = dict(line.split(b": ") for line in iter(self._server.stdout.readline, b"\r\n"))
        return json.loads(self._server.stdout.read(int(headers[b"Content-Length"])))


EDITOR_ROWS = {"plugin": plugin, "server": server}
