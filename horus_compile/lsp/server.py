"""The protocol: pygls hands in requests, and this module turns places and answers into its terms."""

from __future__ import annotations

import asyncio
import gc
import os

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from horus_compile.diagnostics import Diagnostic, Refused, Span
from horus_compile.frontends.dsl.formatter import format_source
from horus_compile.lsp import glossary
from horus_compile.lsp.completion import complete
from horus_compile.lsp.draft import Draft
from horus_compile.lsp.meanings import Meaning, meaning_at
from horus_compile.version import __version__

PAUSE = 0.002  # seconds before a check, so that edits which have queued up cost one


class Server(LanguageServer):
    def __init__(self) -> None:
        # With whole texts, nothing depends on pygls's idea of a line, which also ends at a form feed.
        super().__init__("horus", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.checks: dict[str, asyncio.TimerHandle] = {}  # by the URI of each open document

    def draft(self, uri: str) -> Draft:
        path = to_fs_path(uri) if uri.startswith("file:") else None
        return Draft(path or os.path.abspath("untitled.horus"), self.workspace.get_text_document(uri).source)

    def place(self, params: types.HoverParams | types.DefinitionParams | types.CompletionParams) -> tuple[Draft, int]:
        draft = self.draft(params.text_document.uri)
        number = min(params.position.line, len(draft.source.lines) - 1)
        line, position = draft.source.lines[number], types.Position(0, params.position.character)
        column = self.workspace.position_codec.position_from_client_units([line + "\n"], position).character
        return draft, draft.offset(number + 1, min(column, len(line)) + 1)

    def range_of(self, span: Span) -> types.Range:
        number, lines = max(span.line - 1, 0), span.source.lines
        line = lines[number] if number < len(lines) else ""
        units = self.workspace.position_codec.client_num_units
        start, end = (units(line[: span.column - 1 + length]) for length in (0, span.length))
        return types.Range(types.Position(number, start), types.Position(number, end))

    def check_soon(self, uri: str) -> None:
        self.forget(uri)
        self.checks[uri] = asyncio.get_running_loop().call_later(PAUSE, self.publish, uri)

    def forget(self, uri: str) -> None:
        if waiting := self.checks.pop(uri, None):
            waiting.cancel()

    def publish(self, uri: str) -> None:
        draft = self.draft(uri)
        found = [self.diagnostic(draft, mistake, is_setting) for mistake, is_setting in draft.mistakes()]
        version = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))

    def diagnostic(self, draft: Draft, mistake: Diagnostic, is_setting: bool) -> types.Diagnostic:
        span, message = mistake.span, mistake.message + (f"\nhint: {mistake.hint}" if mistake.hint else "")
        if span.source is not draft.source:
            span, message = draft.mention_of(span.source.name), f"{span}: {message}" if span.source.name else message
        severity = types.DiagnosticSeverity.Information if is_setting else types.DiagnosticSeverity.Error
        return types.Diagnostic(self.range_of(span), message, severity, source="horus")

    def meaning(self, params: types.HoverParams | types.DefinitionParams) -> Meaning:
        return meaning_at(*self.place(params)) or Meaning("")


def build_server() -> Server:
    server = Server()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        server.check_soon(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        server.check_soon(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        for uri in [*server.checks]:  # any of them may include the file
            server.check_soon(uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.forget(params.text_document.uri)
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))

    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[".", "$"]))
    def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
        draft, offset = server.place(params)
        start, words = complete(draft, offset)
        typed = server.range_of(draft.span(start, offset - start))
        notes = glossary.KEYWORDS | glossary.SETTINGS if draft.starts_a_statement(start) else {}
        return [
            types.CompletionItem(word, text_edit=types.TextEdit(typed, word), documentation=notes.get(word))
            for word in words
        ]

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        text = server.meaning(params).text
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    def definition(params: types.DefinitionParams) -> types.Location | None:
        uri = params.text_document.uri
        if not (span := server.meaning(params).declared):
            return None
        is_here = span.source.name == server.draft(uri).path
        return types.Location(uri if is_here else from_fs_path(span.source.name) or uri, server.range_of(span))

    @server.feature(types.TEXT_DOCUMENT_FORMATTING)
    def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
        draft = server.draft(params.text_document.uri)
        try:
            text = format_source(draft.source)
        except Refused:  # the diagnostics show why
            return []
        whole = types.Range(types.Position(0, 0), server.range_of(draft.span(len(draft.text), 0)).end)
        return [] if text == draft.text else [types.TextEdit(whole, text)]

    gc.freeze()  # what is loaded by now stays, so no collection need look at it again
    return server
