"""How long an editor waits for `horus lsp`, from an edit to its diagnostics, and for a completion."""

import argparse
import asyncio
import statistics
import time

from dsl import chain
from harness import HORUS, machine, print_table, scratch
from lsprotocol import types
from pygls.lsp.client import LanguageClient


def maps(size):
    """Maps that each take the rows of the one before, and name a column of the sheet, in pipelines of ten."""
    lines = ["workflow maps", "", 'input sheet: table(name: str, size: int) = "sheet.csv"']
    for number in range(size):
        source = f"step{number - 1}" if number % 10 else "sheet by name"
        lines += ["", f'map step{number}(r in {source} where size > 0) -> text: file = "{number}/${{r.name}}" {{']
        lines += ['    run "echo ${r.size} > $text"', "}"]
    return "\n".join(lines) + "\n"


async def waits(folder, text, repeats):
    """Returns the times to the diagnostics of a misspelled name, and to the completions there."""
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(HORUS, "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    uri = (folder / "wf.horus").as_uri()
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "horus", 0, text)))
    if mistakes := (await published.get()).diagnostics:
        raise RuntimeError(mistakes[0].message)
    checks, completions = [], []
    for version in range(1, repeats + 1):
        edited = types.TextDocumentContentChangeWholeDocument(f'{text}task last(stop{version}) {{ run "true" }}\n')
        started = time.perf_counter()
        document = types.VersionedTextDocumentIdentifier(version, uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [edited]))
        mistakes = (await published.get()).diagnostics
        checks.append(time.perf_counter() - started)
        place = types.CompletionParams(types.TextDocumentIdentifier(uri), types.Position(text.count("\n"), 12))
        offered = await client.text_document_completion_async(place)
        completions.append(time.perf_counter() - started - checks[-1])
        if len(mistakes) != 1 or not offered:
            raise RuntimeError("the server missed the edit")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return checks, completions


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args(arguments)
    rows = []
    with scratch() as folder:
        for name, text in (("A chain of tasks", chain(options.tasks)[0]), ("Maps with clauses", maps(options.tasks))):
            times = asyncio.run(waits(folder, text, options.repeats))
            rows.append([name, *(f"{statistics.median(t) * 1000:.0f} ms, at most {max(t) * 1000:.0f}" for t in times)])
    print_table(f"{options.tasks} tasks in an editor ({machine()})", ["File", "Diagnostics", "Completion"], rows)


if __name__ == "__main__":
    main()
