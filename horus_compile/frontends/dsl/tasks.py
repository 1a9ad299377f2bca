"""The block of a task, a map or a loop: its body, and how and where that runs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from horus_compile import ir
from horus_compile.diagnostics import suggest
from horus_compile.frontends.dsl import settings
from horus_compile.frontends.dsl.collections import Collections
from horus_compile.frontends.dsl.literals import text_in
from horus_compile.frontends.dsl.settings import fields_in
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.syntax import Declaration, Mistake, Setting, Statement, When, first_token, named
from horus_compile.frontends.dsl.unbound_names import unbound_names
from horus_compile.frontends.dsl.wiring import Wiring
from horus_compile.frontends.task_settings import resources_of, with_process
from horus_compile.ir.nodes import replace

DEFAULT_DIALECT = ir.Dialect(shell="bash", start_in="document", make_folders=True, strict_fields=True, track_words=True)
NO_RESOURCES = ir.Resources()

SHARED = settings.TASK | settings.PROCESS | settings.RESOURCES | settings.DIALECT | settings.LABELS
OWN = SHARED | settings.WIRING | settings.BODIES | settings.SCRIPT
TABLES = {
    "task": OWN,
    "map": OWN | settings.MAP | settings.SLOTS | settings.INDEX,
    "loop": OWN | settings.LOOP | settings.INDEX,
    "preset": SHARED | settings.MAP | settings.SLOTS | settings.table(secrets=settings.secrets),
}
ADDING_UP = ("uses", "ignores", "secrets")
PLACES = (*settings.EXECUTORS, "slurm")
Found = dict[str, Any]


class Presets(NamedTuple):
    """The settings that tasks share: those of `defaults`, outermost first, and those that they ask for with `with`."""

    defaults: list[Found]
    named: dict[str, Found]


def merged(*layers: Found) -> Found:
    """Merges layers of settings. A later one replaces an earlier one, unless they add up."""
    found: Found = {}
    for layer in layers:
        found |= layer | {key: found[key] + layer[key] for key in ADDING_UP if key in found and key in layer}
    return found


def read_block(reader: Reader, block: Iterable[Statement], keyword: str, owner: str) -> Found:
    found: Found = {}
    plain: list[Statement] = []
    for statement in block:
        if isinstance(statement, When) and keyword == "preset":
            reader.note(statement, f"`when` cannot stand in {owner}", "write it in the task itself")
        elif isinstance(statement, When):
            found.setdefault("when", []).append(statement)
        elif not isinstance(statement, Setting):
            plain.append(statement)
        elif (name := statement.name) in PLACES:
            key = "slurm" if name == "slurm" else "executor"
            if key in found:
                reader.note(name, f"{owner} says twice where it runs", f"the first is on line {found[key].span.line}")
            with reader:
                found[key] = _place(reader, statement)
        elif name not in TABLES[keyword] and (homes := [home for home in ("map", "loop") if name in TABLES[home]]):
            hint = "write it in the task itself" if keyword == "preset" else f"it is for a `{homes[0]}`"
            reader.note(name, f"{owner} cannot have the setting `{name}`", hint)
        else:
            plain.append(statement)
    return found | reader.settings(plain, TABLES[keyword], owner, (*PLACES, "when"))


def _place(reader: Reader, setting: Setting) -> ir.Executor | ir.Slurm:
    kind: Any = str(setting.name)
    span = reader.span(setting.name)
    found = reader.settings(setting.block, settings.EXECUTORS.get(kind, settings.SLURM), f"`{kind}`")
    subject = settings.SUBJECTS.get(kind)
    if setting.values and (subject is None or subject in found):
        raise Mistake(setting.values[0], f"`{kind}` takes only a block here", f"write {kind} {{ SETTING VALUE }}")
    if subject and (setting.values or subject == "image"):
        found[subject] = settings.filled(setting)
    if kind == "slurm":
        return ir.Slurm(**found, span=span)
    return (ir.Container if subject == "image" else ir.Environment)(kind, **found, span=span)


def lower_task(reader: Reader, wiring: Wiring, outputs: tuple[ir.Port, ...], presets: Presets) -> ir.Task:
    decl, name = wiring.decl, wiring.name
    own = read_block(reader, decl.block, decl.keyword, f"{decl.keyword} `{name}`")
    layers = [merged(*presets.defaults)]
    for token in own.get("with", ()):
        with reader:
            if (preset := text_in(token)) not in presets.named:
                raise Mistake(token, f"there is no preset `{preset}`", suggest(preset, presets.named))
            layers.append(presets.named[preset])
    found = merged(*layers, own)
    for token in found.get("unfingerprinted_inputs", ()):
        with reader:
            if (port := wiring.inputs.get(text_in(token))) is None:
                raise Mistake(token, f"`{name}` has no argument `{token}`", suggest(token, wiring.inputs))
            wiring.inputs[port.id] = replace(port, tracked=False)
    if decl.keyword != "task" and (index := found.get("number") or found.get("index")):
        _add_index(reader, wiring, outputs, found, index)
    collections = Collections(wiring, numbered=found.get("slots") == "numbered")
    spec = _map(reader, collections, found) if decl.keyword == "map" else None
    gathers = () if spec else collections.gathered()
    wiring.wait_for(found.get("after", ()), found.get("when", []))  # last, since collections add edges
    if gathers and decl.keyword == "loop":
        reader.note(decl.keyword, f"loop `{decl.name}` cannot go over a collection", "declare it with `map`")
    resources = fields_in(found, settings.RESOURCES)
    task = ir.Task(
        name,
        _body(reader, decl, found),
        tuple(wiring.inputs.values()),
        outputs,
        map=spec,
        gathers=gathers,
        loop=_loop(reader, decl, found) if decl.keyword == "loop" else None,
        executor=found.get("executor"),
        slurm=found.get("slurm"),
        resources=resources_of(**resources) if resources else NO_RESOURCES,
        secrets=tuple(ir.Secret(*secret) for secret in dict(found.get("secrets", ())).items()),
        dialect=_dialect(**fields_in(found, settings.DIALECT)),
        span=reader.span(decl.name),
        **fields_in(found, settings.TASK),
        **fields_in(found, settings.LABELS),
    )
    if "fresh" in found or "reused" in found:
        task, problem = with_process(task, [fields_in(layer, settings.PROCESS) for layer in (*layers, own)])
        if problem:
            reader.note(next(iter(named(decl.block, *settings.PROCESS)), decl.name), *problem)
    if task.dialect.strict_fields:
        for setting in named(decl.block, "run", "code", "args"):
            if setting.values:
                for mistake in unbound_names(task, wiring.symbols, first_token(setting.values[0])):
                    reader.report(mistake)
    return task


def _add_index(reader: Reader, wiring: Wiring, outputs: tuple[ir.Port, ...], found: Found, name: str) -> None:
    """Checks an index's name, and adds a port for `index`. An index that has no port is given as a file."""
    is_number = "number" in found
    taken = [port.id for port in outputs] + [text_in(node.item) for node in wiring.collections]
    if name in taken or (is_number and (name in wiring.inputs or "index" in found)):
        message = f"the index `{name}` of `{wiring.name}` clashes with an argument, an output or `index_input`"
        reader.note(wiring.decl.name, message)
    if is_number:
        found["index"] = name
        wiring.inputs.setdefault(name, ir.Port(name, "number", "", value=0, tracked=False))


@cache
def _dialect(**changes: Any) -> ir.Dialect:
    return replace(DEFAULT_DIALECT, **changes)


def _body(reader: Reader, decl: Declaration, found: Found) -> ir.Body:
    written = {str(one.name): one for one in decl.block if isinstance(one, Setting)}
    kinds = [name for name in written if name in settings.BODIES]
    # A setting that nobody knows is reported, and may well be the body.
    if not kinds and all(name in TABLES["map"] or name in TABLES["loop"] or name in PLACES for name in written):
        reader.note(decl.name, f"{decl.keyword} `{decl.name}` has no body", 'add run "..."')
    for name in kinds[1:]:
        reader.note(written[name], f"`{decl.name}` has two bodies, `{kinds[0]}` and `{name}`")
    for name in settings.SCRIPT:
        if name in written and "script" not in kinds:
            reader.note(written[name], f"`{name}` goes with `script`", 'for Python source, write code """..."""')
    if not kinds or kinds[0] not in found:
        return ir.Command(ir.Text(""))
    kind, text = kinds[0], found[kinds[0]]
    span = reader.span(written.get("args" if kind == "script" else kind, written[kind]).name)
    if kind == "script":
        return ir.Script(text, ir.Text(found.get("args", ""), span=span), found.get("python", "python"))
    if kind in ("function", "typed"):
        return ir.Call(text, "typed" if kind == "typed" else "function", span=span)
    return (ir.Command if kind == "run" else ir.Code)(ir.Text(text, span=span))


def _map(reader: Reader, collections: Collections, found: Found) -> ir.Map:
    wiring, decl = collections.wiring, collections.wiring.decl
    spec = collections.combined(wiring.collections)
    if bool(wiring.collections) == ("count" in found):
        message = "both a collection and a `range`" if wiring.collections else "no collection"
        hint = f"write map {decl.name}(ITEM in COLLECTION, ...), or else the setting `range N`"
        reader.note(decl.name, f"map `{decl.name}` has {message}", hint)
    # Another task's output may be a map's, whose slots keep their numbers.
    made = {edge.input for edge in wiring.edges if edge.source}
    keyed = [one for one in spec.over if (one.key and one.input not in made) or one.match or one.parts]
    if "index" in found and (spec.cross or keyed or any(c.kind != "where" for one in spec.over for c in one.clauses)):
        hint = "use `${ITEM.key}`; or number a folder's slots, with `slots numbered` and no `by` or `cross`"
        reader.note(decl.name, f"the slots of `{decl.name}` have names, so there is no index `{found['index']}`", hint)
    if found.get("numbered_files") and spec.over:
        first, *others = (*spec.over, *spec.cross)
        if others or first.source != "port" or first.clauses or first.match:
            message = f"`numbered_files` needs `{decl.name}` to go over one folder, JSON file or table, with no clauses"
            reader.note(decl.name, message)
        spec = replace(spec, over=(replace(first, numbered_files=True), *spec.over[1:]))
    return replace(spec, **fields_in(found, settings.MAP))


def _loop(reader: Reader, decl: Declaration, found: Found) -> ir.Loop | None:
    written = {str(one.name): one.name for one in decl.block if isinstance(one, Setting)}
    for name, form in (("until", "OUTPUT"), ("max_iterations", "N")):
        if name not in written:
            reader.note(decl.name, f"loop `{decl.name}` has no `{name}`", f"add the setting `{name} {form}`")
    for output in decl.outputs:
        if output.literal is not None:
            hint = f"its rounds lie in `{decl.name}.iter/`; a task that takes the output can copy the last one"
            reader.note(output.literal, f"the output `{output.name}` of a loop cannot have a path", hint)
        marks = [one.name for one in output.attributes or () if one.name in ("temp", "with")]
        for mark in filter(None, [output.type and output.type.optional, *marks]):
            reader.note(mark, f"the output `{output.name}` of a loop cannot have `{mark}`")
    if "until" not in found:
        return None
    span = reader.span(written["until"])
    return ir.Loop(found["until"], found.get("max_iterations", 1), found.get("index"), span=span)
