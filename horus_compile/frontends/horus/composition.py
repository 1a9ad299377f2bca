"""From `loop:` and the older `map:` block to the IR."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from horus_compile import ir
from horus_compile.diagnostics import listed
from horus_compile.frontends.horus.blocks import LoopTask, OlderMapTask, SavedLoop, Template
from horus_compile.frontends.horus.task_lowering import TaskLowering
from horus_compile.frontends.horus.tasks import Entry
from horus_compile.frontends.yaml_document import Location
from horus_compile.ir.nodes import replace
from horus_compile.passes.inline import edge_sources


def _repeated(
    lowering: TaskLowering,
    entry: Entry,
    at: Location,
    template: Template,
    inside: Location,
    index: str | None,
    item: str | None = None,
) -> ir.Task:
    """Lowers the task that a block repeats, without the inputs that the block supplies."""
    task = lowering.task(template, (*at, *inside), (entry, at))
    beside = [port for port in lowering.inputs(entry, at, task.inputs) if port not in task.inputs]
    inputs = [port for port in (*task.inputs, *beside) if port.id not in (index, item)]
    # An index that is declared as a value stays a port, by which a job knows to give it as one.
    inputs += [
        ir.Port(port.id, "number", port.path, value=0, tracked=False, span=port.span)
        for port in task.inputs
        if port.id == index and port.kind in ir.VALUE_KINDS
    ]
    return replace(
        task,
        id=entry.id,
        name=entry.name,
        description=entry.description or task.description,
        inputs=tuple(replace(p, tracked=False) if p.id in entry.unfingerprinted_inputs else p for p in inputs),
        span=lowering.span(at, "id"),
    )


def lower_loop(lowering: TaskLowering, entry: LoopTask | SavedLoop, at: Location) -> ir.Task:
    inside: Location
    if isinstance(entry, LoopTask):
        block, body, inside = entry.loop, entry.loop.body, ("loop", "body")
        loop = ir.Loop(block.until, block.max_iterations, block.index_input, span=lowering.span(at, "loop", "until"))
    else:
        body, inside, span = entry.body_template, ("body_template",), lowering.span(at, "signal_output")
        loop = ir.Loop(entry.signal_output, entry.max_iterations, entry.index_input, span=span)
    task = _repeated(lowering, entry, at, body, inside, loop.index)
    # The paths that the body declares are never written, so no input may be taken for one of them.
    outputs = tuple(replace(port, path=f"{entry.id}.iter/{port.id}") for port in task.outputs)
    # As in horus-runtime, a round is named by its id, and described by its body.
    return replace(task, loop=loop, outputs=outputs, name="", description=body.description or entry.description)


def lower_older_map(lowering: TaskLowering, entry: OlderMapTask, at: Location) -> tuple[ir.Task, list[ir.Edge]] | None:
    """Lowers a `map:` block and the edges that it implies. `type_collections` finds its collection's kind later."""
    block, over = entry.map, entry.map.over
    item = over.item_input if over else None
    task = _repeated(lowering, entry, at, block.template, ("map", "template"), block.index_input, item)
    if entry.id in lowering.unread:
        return None
    problems = len(lowering.problems)
    if (over is None) == (block.range is None):
        lowering.refuse(lowering.span(at, "map", key=True), f"the map `{entry.id}` needs either `over` or `range`")
    if len(task.outputs) != 1:
        has = listed(port.id for port in task.outputs) or "none"
        span = lowering.span(at, "map", "template", "outputs")
        lowering.refuse(span, f"the template of `{entry.id}` must have exactly one output; it has {has}")
    if item and item == block.index_input:
        span = lowering.span(at, "map", "index_input")
        lowering.refuse(span, f"`{item}` cannot be both the item and the index of `{entry.id}`")
    if len(lowering.problems) > problems:
        return None
    output = task.outputs[0]
    file = None if output.kind == "folder" else posixpath.basename(posixpath.normpath(output.path))
    if file in ("", ".", ".."):
        lowering.refuse(output.span, f"the output `{output.id}` of `{entry.id}` needs a file's name in its path")
        return None
    spec = ir.Map((), count=block.range, index=block.index_input, file=file)
    gathered = ir.Port(output.id, "folder", f"{entry.id}.gathered", output.name, output.description, span=output.span)
    inputs, edges = task.inputs, []
    if over:
        name = f"{over.item_input}_collection"
        while name in (port.id for port in (*inputs, output)):
            name += "_"
        span, output_span = (lowering.span(at, "map", "over", key) for key in ("source_task", "source_output"))
        source, port = lowering.origin(over.source_task, over.source_output, output_span)
        inputs += (ir.Port(name, "folder", f"{entry.id}.collection", span=output_span),)
        spec = replace(spec, over=(ir.Over(name, over.item_input, numbered_files=True, span=output_span),))
        places = {"span": span, "target_span": span, "output_span": output_span, "input_span": output_span}
        edges.append(ir.Edge(source, entry.id, port, name, True, None, source is not None, **places))
    if gather := block.gather:
        span, input_span = (lowering.span(at, "map", "gather", key) for key in ("task", "input"))
        places = {"span": span, "target_span": span, "output_span": span, "input_span": input_span}
        edges.append(ir.Edge(entry.id, gather.task, output.id, gather.input, True, None, True, **places))
    return replace(task, inputs=inputs, outputs=(gathered,), map=spec), edges


def type_collections(workflow: ir.Workflow, implied: Iterable[ir.Edge]) -> ir.Workflow:
    """Gives each older map's collection the kind of its source. `implied` are the edges that those maps imply."""
    collections = {
        (task.id, over.input) for task in workflow.tasks for over in ir.overs_of(task) if over.numbered_files
    }
    feeds = {edge.target: edge for edge in implied if (edge.target, edge.input) in collections}
    offered = edge_sources(workflow)
    folders = set()

    def typed(task: ir.Task) -> ir.Task:
        edge = feeds.get(task.id)
        if not edge or not (origin := offered.get((edge.source, edge.output))):
            return task
        kind: ir.Kind = "json" if origin.kind in ("list", "multichoice", "file") else origin.kind
        if origin.kind == "file" and not posixpath.splitext(origin.path)[1]:  # a directory declared as a file
            kind = "folder"
            folders.add((edge.source, edge.output))
        return replace(task, inputs=(*task.inputs[:-1], replace(task.inputs[-1], kind=kind, plugin=origin.plugin)))

    def mended(source: str | None, ports: tuple[ir.Port, ...]) -> tuple[ir.Port, ...]:
        return tuple(replace(port, kind="folder") if (source, port.id) in folders else port for port in ports)

    tasks = [typed(task) for task in workflow.tasks]
    tasks = [replace(task, outputs=mended(task.id, task.outputs)) for task in tasks]
    return replace(workflow, tasks=tuple(tasks), roots=mended(None, workflow.roots))
