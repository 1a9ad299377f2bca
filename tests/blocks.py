"""`sub:`, `loop:` and `map:` entries for scratch projects."""

from scratch_project import task, workflow

SIGNAL = 'if test $(cat $n) -lt $(cat $top); then more=true; else more=false; fi; echo "{\\"continue\\": $more}" > $go'


def template(command, inputs=None, outputs=None, **more):
    body = task("", command, inputs, outputs, **more)
    return {key: value for key, value in body.items() if key not in ("id", "name")}


def sub(id, *tasks, beside=None, **more):
    return {"id": id, "sub": workflow(*tasks, **more), **(beside or {})}


def loop(id, command="cat $n > $got", cap=5, signal=SIGNAL, **beside):
    """Goes on while its index is below the number in top.txt."""
    body = template(f"{command}\n{signal}", {"n": "n", "top": "top.txt"}, {"got": "got", "go": "go.json"})
    return {"id": id, "loop": {"body": body, "until": "go", "max_iterations": cap, "index_input": "n"}, **beside}


def when(output=None, **more):
    return {"kind": "declarative", "source_output": output, **more}
