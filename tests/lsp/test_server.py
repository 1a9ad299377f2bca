"""`horus lsp`, through pygls's client."""

import asyncio
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

TEXT = """workflow w
input sheet: table(name: str) = "sheet.csv"
param unset: int
input mine: custom("trap:Kind") = "mine"
task calls(mine) { function "trap:work" }
task checks() { typed "trap.Step" }
sub inner() { from "inner.horus" }
map greet(p in sheet) -> o: file { run "echo 😀 ${p.nmae}" }
""".replace("\n", "\r\n")


async def session(folder):
    client, published = LanguageClient("test", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(sys.executable, "-m", "horus_compile", "lsp", "--stdio", cwd=folder)
    try:
        await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        client.initialized(types.InitializedParams())
        await edit(client, published, (folder / "my wf.horus").as_uri())
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()


async def edit(client, published, uri):
    document = types.TextDocumentIdentifier(uri)
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "horus", 1, TEXT)))
    found = {one.range.start.line: one for one in (await published.get()).diagnostics}
    assert sorted(found) == [2, 6, 7] and found[2].severity == types.DiagnosticSeverity.Information
    assert "inner.horus:2:" in found[6].message and "did you mean `name`?" in found[7].message
    assert (found[7].range.start.character, found[7].range.end.character) == (48, 57)  # in UTF-16

    items = await client.text_document_completion_async(types.CompletionParams(document, types.Position(7, 54)))
    (change,) = [item.text_edit for item in items if item.label == "name"]
    assert (change.range.start.character, change.range.end.character) == (52, 54)
    hover = await client.text_document_hover_async(types.HoverParams(document, types.Position(7, 16)))
    assert "input sheet: table(name: str)" in hover.contents.value
    place = await client.text_document_definition_async(types.DefinitionParams(document, types.Position(7, 16)))
    assert (place.uri, place.range.start) == (uri, types.Position(1, 6))

    text = types.TextDocumentContentChangeWholeDocument('workflow w\ntask  t( ){ run "true" }')
    client.text_document_did_change(
        types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(2, uri), [text])
    )
    mended = await published.get()
    assert (mended.version, list(mended.diagnostics)) == (2, [])
    (change,) = await client.text_document_formatting_async(
        types.DocumentFormattingParams(document, types.FormattingOptions(4, True))
    )
    assert change.new_text == 'workflow w\n\ntask t() {\n    run "true"\n}\n'
    assert change.range == types.Range(types.Position(0, 0), types.Position(1, 24))


@pytest.mark.slow
def test_a_session_that_imports_no_code(project):
    trap = "open('imported', 'w').close()\n"
    project.write({"trap.py": trap, "inner.horus": 'workflow inner\ntask t(nothing) { function "trap:work" }\n'})
    asyncio.run(asyncio.wait_for(session(project.folder), 120))
    assert project.names(".") == ["inner.horus", "trap.py"]
