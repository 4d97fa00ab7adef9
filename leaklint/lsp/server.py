"""Keeps the diagnostics of the open files up to date as they change."""

from __future__ import annotations

import asyncio
import os

from lsprotocol import types
from msgspec import Struct
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from leaklint import __version__
from leaklint.lsp.translation import Translation
from leaklint.lsp.worker import Worker
from leaklint.project.discovery import LANGUAGES, language_of
from leaklint.project.findings import Finding
from leaklint.project.texts import Texts, encoded

_WATCHED = [*(f"**/*{suffix}" for suffix in LANGUAGES), "**/*.{toml,ini,lock,json}"]


class _Checked(Struct):
    source: str
    findings: list[Finding]
    translation: Translation


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls misplaces an incremental change in a file that has a form feed or U+2028.
        super().__init__("leaklint", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self._worker = Worker()
        self._waiting: list[str] = []
        self._checking: asyncio.Task[None] | None = None
        self._checked: dict[str, _Checked] = {}
        quick_fixes = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
        self.feature(types.INITIALIZED)(lambda params: self._watch_files())
        self.feature(types.TEXT_DOCUMENT_DID_OPEN)(lambda params: self._check_all(params.text_document.uri))
        self.feature(types.TEXT_DOCUMENT_DID_CHANGE)(lambda params: self._check_all(params.text_document.uri))
        self.feature(types.TEXT_DOCUMENT_DID_SAVE)(lambda params: self._check_all(params.text_document.uri))
        self.feature(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._closed(params.text_document.uri))
        self.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda params: self._check_all())
        self.feature(types.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)(lambda params: self._actions(params))
        self.feature(types.SHUTDOWN)(lambda params: self._waiting.clear())

    def serve(self) -> None:
        try:
            self.start_io()
        finally:
            self._worker.stop()

    def _watch_files(self) -> None:
        workspace = self.client_capabilities.workspace
        if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
            options = types.DidChangeWatchedFilesRegistrationOptions([*map(types.FileSystemWatcher, _WATCHED)])
            registration = types.Registration("leaklint", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self.client_register_capability(types.RegistrationParams([registration]))

    def _closed(self, uri: str) -> None:
        self._checked.pop(uri, None)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        self._check_all()

    def _check_all(self, first: str = "") -> None:
        """Any open file may call a helper in the one that changed. That one goes first, since it is being watched."""
        self._waiting = list(dict.fromkeys([first, *self._waiting, *self._documents()]))
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check_waiting())

    async def _check_waiting(self) -> None:
        while self._waiting:
            uri, documents = self._waiting.pop(0), self._documents()
            if uri in documents:
                await self._check(documents[uri], documents)

    async def _check(self, document: TextDocument, documents: dict[str, TextDocument]) -> None:
        path, source = _path(document), document.source
        unsaved = {_path(each): encoded(_path(each), each.source) for each in documents.values()}
        findings = await asyncio.to_thread(self._worker.findings, path, unsaved, self._folder_of(path))
        if self._is_current(document.uri, source):
            translation = Translation(Texts(unsaved), self.workspace.position_codec)
            self._checked[document.uri] = _Checked(source, findings, translation)
            diagnostics = [translation.diagnostic(finding) for finding in findings]
            version = self._documents()[document.uri].version
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, diagnostics, version))

    def _is_current(self, uri: str, source: str) -> bool:
        document = self._documents().get(uri)
        return document is not None and document.source == source

    def _documents(self) -> dict[str, TextDocument]:
        """The open files that leaklint reads. A script may have no suffix to tell its language by."""
        return {
            document.uri: document
            for document in self.workspace.text_documents.values()
            if document.uri.startswith("file:") and (language_of(document.path) or document.language_id == "python")
        }

    def _folder_of(self, path: str) -> str:
        roots = [self.workspace.root_path, *(to_fs_path(folder.uri) for folder in self.workspace.folders.values())]
        around = [root for root in roots if root and path.startswith(os.path.join(root, "")) and os.path.isdir(root)]
        # Our own folder holds no user's file, so a stray file's project is its package. The server's working
        # directory would not do: it may be the home folder.
        return max(around, key=len, default=os.path.dirname(__file__))

    def _actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        uri, wanted = params.text_document.uri, params.range
        checked = self._checked.get(uri)
        if checked is None or not self._is_current(uri, checked.source):  # An edit would land in the wrong place.
            return []
        return [
            action
            for finding in checked.findings
            if finding.place.line - 1 <= wanted.end.line and wanted.start.line <= finding.place.end_line - 1
            for action in checked.translation.actions(finding, uri)
        ]


def _path(document: TextDocument) -> str:
    return os.path.abspath(document.path)
