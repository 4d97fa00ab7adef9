"""An editor in small: pygls's client, talking to a real `leaklint server`."""

import asyncio
import re
from collections import defaultdict
from contextlib import asynccontextmanager

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from tests.commands import BIN, environment

_PATIENCE = 60
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor(LanguageClient):
    def __init__(self, root):
        super().__init__("editor", "1")
        self.root, self.texts, self.versions, self.watched = root, {}, defaultdict(int), asyncio.Queue()
        self._published = defaultdict(asyncio.Queue)
        self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: self._published[p.uri].put_nowait(p))
        self.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda p: self.watched.put_nowait(p.registrations[0]))

    def uri(self, name):
        return (self.root / name).as_uri()

    async def diagnostics(self, name, until=lambda found: True):
        """The next for the file's latest text that meet the condition."""
        while True:
            published = await asyncio.wait_for(self._published[self.uri(name)].get(), _PATIENCE)
            if published.version in (self.versions[name], None) and until(list(published.diagnostics)):
                return list(published.diagnostics)

    async def open(self, name, text=None, language="python"):
        self.texts[name] = (self.root / name).read_text() if text is None else text
        item = types.TextDocumentItem(self.uri(name), language, self.versions[name], self.texts[name])
        self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.diagnostics(name)

    def type(self, name, text):
        self.texts[name] = text
        self.versions[name] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[name], self.uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def change(self, name, text):
        self.type(name, text)
        return await self.diagnostics(name)

    def close(self, name):
        self.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(self.uri(name))))

    async def actions(self, name, diagnostic):
        document, context = types.TextDocumentIdentifier(self.uri(name)), types.CodeActionContext([diagnostic])
        return await self.text_document_code_action_async(types.CodeActionParams(document, diagnostic.range, context))

    def offset(self, name, position):
        lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", self.texts[name])
        codec, size = _UNITS[self.encoding]
        start = lines[position.line].encode(codec)[: position.character * size].decode(codec)
        return sum(map(len, lines[: position.line])) + len(start)

    def selected(self, name, span):
        return self.texts[name][self.offset(name, span.start) : self.offset(name, span.end)]

    def after(self, name, action):
        text = self.texts[name]
        for edit in reversed(action.edit.changes[self.uri(name)]):
            start, end = self.offset(name, edit.range.start), self.offset(name, edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text


@asynccontextmanager
async def editing(root, encoding="utf-16"):
    editor = Editor(root)
    await editor.start_io(str(BIN / "leaklint"), "server", env=environment(), cwd=root.anchor)
    capabilities = types.ClientCapabilities(
        general=types.GeneralClientCapabilities(position_encodings=[encoding]),
        workspace=types.WorkspaceClientCapabilities(
            did_change_watched_files=types.DidChangeWatchedFilesClientCapabilities(dynamic_registration=True)
        ),
    )
    answer = await editor.initialize_async(types.InitializeParams(capabilities, root_uri=root.as_uri()))
    editor.encoding = answer.capabilities.position_encoding
    editor.initialized(types.InitializedParams())
    try:
        yield editor
    finally:
        await editor.shutdown_async(None)
        editor.exit(None)
        editor._server.stdin.close()
        assert await asyncio.wait_for(editor._server.wait(), _PATIENCE) == 0
        await editor.stop()
