"""Random workflows in Horus YAML. Each is a function of its seed."""

import random

AWKWARD = ["a b", 'q"uote', "back\\slash", "tick`", "é", "$HOME", "#", "true", "x.y", "line\nbreak", "\t", "'", "\x1b"]
WORDS = ["alpha", "in", "by", "task_", "map", "run", "file", "when", "zip", "json", "input", "true", "null"]
TAILS = ["", "\n", "\n\n", ' # "', " # \\", '\n# """\n', "\n  \n", "\n    true\n  true", "\n\ttrue\n", " # \r\n"]
COLLECTIONS = {
    "folder": ("docs", [None, "name", "stem"]),
    "json": ("list.json", [None, "id"]),
    "table": ("sheet.csv", [None, "id"]),
}
DATA = {
    "docs/a.txt": "1\n",
    "docs/b.txt": "2\n",
    "list.json": '[{"id": "a"}, {"id": "b"}]',
    "sheet.csv": "id,n\na,1\nb,2\n",
    "plain.txt": "plain\n",
}


class Generator:
    """If `runnable`, what it makes also runs to the end on any machine, beside the files of DATA."""

    def __init__(self, seed, runnable):
        self.random, self.runnable, self.serial = random.Random(seed), runnable, 0
        self.pick = self.random.choice

    def maybe(self, chance=0.3):
        return self.random.random() < chance

    def some(self, **options):
        return {key: value for key, value in options.items() if self.maybe()}

    def text(self):
        return "".join(self.random.sample(AWKWARD, 2))

    def name(self, plain=True):
        self.serial += 1
        return f"{self.pick(WORDS if plain else [*WORDS, 'a-b ', 'x.y', 'é`'])}{self.serial}"

    def value(self):
        options = [{"value": value} for value in ("lo", self.text(), 3)]
        return self.pick(
            [
                {
                    "kind": "string",
                    "value": self.text(),
                    **self.some(pattern=r"(?s).+\w*", min_length=1, exclude=["x"]),
                },
                {"kind": "number", "value": self.pick([2, -1.5, 1e-7, 1e22]), **self.some(min=-2, max=float("inf"))},
                {"kind": "boolean", "value": self.maybe(), **self.some(on={"value": "--on"}, off={"value": 0})},
                {"kind": "choice", "options": options, **self.some(value=3)},
                {"kind": "multichoice", "options": options, "value": [3, "lo"], **self.some(max_picks=2)},
                {"kind": "list", "value": [2, self.text(), True][: self.pick([0, 3])], **self.some(unique=True)},
            ]
        )

    def artifact(self, name, path, **facts):
        return {"id": name, "path": path, **facts, **self.some(name=self.text(), description=self.text())}

    def workflow(self, depth=0):
        flow = {"kind": "horus_workflow", "name": self.text(), "artifacts": [], "tasks": [], "edges": []}
        for name in self.random.sample(WORDS, self.pick([0, 2, 4])):
            root = self.artifact(name, f"values/{name}", **self.value())
            flow["artifacts"].append(root if self.maybe(0.7) else self.artifact(name, "plain.txt", kind="file"))
        offers = [(f"artifact-{root['id']}", root["id"], root["kind"]) for root in flow["artifacts"]]
        for _ in range(self.pick([1, 2, 4])):
            make = self.sub if depth < 2 and self.maybe(0.15) else self.task
            made = make(flow, name := self.name(plain=False), offers, depth)
            self.order(flow, name, offers)
            flow["tasks"].append(made[0])
            offers += [(name, output, kind) for output, kind in made[1]]
        if not depth:
            home = {"kind": "local", "working_directory": "run dir"}
            flow |= self.some(orchestrator_target=home, failure_policy="continue", max_concurrency=2)
            flow |= self.some(capacity={"local://elsewhere": {"cpus": 64, "gpus": 2}})
        return flow

    def order(self, flow, name, offers):
        if flow["tasks"] and self.maybe():
            flow["edges"].append({"source": self.pick(flow["tasks"])["id"], "target": name})
        readable = [offer for offer in offers if offer[2] == "json"]
        for edge in flow["edges"]:
            if edge["target"] == name and not edge["source"].startswith("artifact-") and readable and self.maybe():
                source, output, _ = self.pick(readable)
                tests = [{"key": "n", "op": "ge", "value": 1}, {"op": "ne", "value": {"a": [None]}}, {"key": "n"}]
                tests += [] if self.runnable else [{"key": "a b.c", "op": "not_in", "value": [None, "x"]}]
                reads = {"source_task": source, "source_output": output}
                edge["condition"] = {"kind": "declarative", **reads, **self.pick(tests)}

    def sub(self, flow, name, offers, depth):
        child = self.workflow(depth + 1)
        for root in child["artifacts"]:
            if root["kind"] == "file" and offers and self.maybe(0.7):
                source, output, _ = self.pick(offers)
                flow["edges"].append(link(source, output, name, root["id"]))
        used = {edge.get("source_output") for edge in child["edges"]}
        free = [port for task in child["tasks"] for port in task.get("outputs", ()) if port["id"] not in used]
        entry, names = {"id": name, "sub": child}, [(port["id"], port["kind"]) for port in free]
        if names and self.maybe():
            entry["port_overrides"] = {names[0][0]: (renamed := self.name())}
            names[0] = renamed, names[0][1]
        return entry, names

    def task(self, flow, name, offers, depth):
        inputs, out = [], self.name()
        for source, output, kind in self.random.sample(offers, min(len(offers), self.pick([0, 1, 3]))):
            taken = output if self.maybe(0.5) and output not in [port["id"] for port in inputs] else self.name()
            inputs.append(self.artifact(taken, "ignored", kind="file" if self.maybe() else kind))
            flow["edges"].append(link(source, output, name, taken))
        if self.maybe():
            inputs.append(self.artifact(self.name(), "plain.txt", kind="file"))
        # Paths hold the folder of the run, so only their last part is shown.
        on_disk = ("file", "folder", "json")
        words = [f"${{{p['id']}.path.name}}" if p["kind"] in on_disk else f"${p['id']}" for p in inputs]
        shown = f"printf '<%s>\\n' ${{task.name}} {' '.join(words)}"
        task = {"kind": "horus_task", "id": name, "name": self.pick([name, self.text()]), "inputs": inputs}
        shape = self.pick(["file", "json", "map", "map", "loop", "older"])
        outputs = [self.artifact(out, f"out/{out}", kind={"file": "file", "json": "json"}.get(shape, "folder"))]
        command = {"file": f"{shown} > ${out}", "json": f"""echo '{{"n": 1}}' > ${out}"""}.get(shape)
        if shape == "map":
            task |= self.collections(inputs) | self.some(max_concurrency=1, on_item_failure="drop", batch=2)
            command = f"{shown} ${{item.key}} > ${out}/shown"
        elif shape in ("loop", "older"):
            inputs.append({"kind": self.pick(["number", "json"]), "id": "index", "path": "index.json"})
            outputs[0]["kind"] = "json"
            command = f"""echo '{{"continue": false, "n": 2}}' > ${out}"""
        for port in inputs if depth and self.runnable else ():  # with no edge, they would start inside the child
            if port["path"] not in ("ignored", "index.json"):
                flow["artifacts"].append(port | {"id": (root := self.name())})
                flow["edges"].append(link(f"artifact-{root}", root, name, port["id"]))
        body = {"outputs": outputs, "runtime": {"kind": "command", "command": command + self.pick(TAILS)}}
        task |= body | self.placement() | self.some(retries=1, timeout=self.pick([90, "1h", 600.25]))
        task |= self.some(skip_if_complete=False, unfingerprinted_inputs=[port["id"] for port in inputs[:1]])
        if shape not in ("loop", "older"):
            return task, [(out, outputs[0]["kind"])]
        template = {key: value for key, value in task.items() if key not in ("id", "name")}
        if shape == "older":
            return {"id": name, "map": {"range": 2, "index_input": "index", "template": template}}, []
        loop = {"body": template, "until": out, "max_iterations": 2, "index_input": "index"}
        return {"id": name, "loop": loop}, [(out, "json")]

    def collections(self, inputs):
        def over(item, keyed=False):
            kind = self.pick(list(COLLECTIONS))
            path, keys = COLLECTIONS[kind]
            columns = {"columns": {"id": "str", "n": "int"}} if kind == "table" and self.maybe() else {}
            inputs.append(self.artifact(name := self.name(), path, kind=kind, **columns))
            block = {"input_id": name, "as": item, "key": keys[-1] if keyed else self.pick(keys)}
            return block | (self.some(glob="*.txt") if kind == "folder" else {})

        zipped = self.maybe()
        more = {"zip": [over("second", keyed=True)]} if zipped else {}
        more |= {"cross": [over("third")]} if self.maybe() else {}
        return {"kind": "horus_map", "over": over("item", keyed=zipped), **more}

    def placement(self):
        if self.runnable:
            return {"executor": {"kind": "shell"}, **self.some(resources={"cpus": 1}, description=self.text())}
        env = self.some(env={"A_B": self.text(), "N": 1})
        python = self.some(requirements=["rich>=13"], recreate=True, environment_dir="../.env") | env
        lists = self.some(python_version="3.10", channels=["bioconda"], conda_requirements=["vina"], conda="mamba")
        docker = self.some(volumes={"/a": "/b"}, network="none", entrypoint=[], user=0, gpus="all", auto_remove=False)
        executors = [
            {"kind": "shell"},
            {"kind": "conda_python_environment", **python, **lists},
            {"kind": "conda_python_environment", "environment_file": "env.yaml", "conda": "mamba"},
            {"kind": "uv_python_environment", **python, **self.some(python="3.12", uv="/bin/uv")},
            {"kind": "virtualenv_python_environment", **python},
            {"kind": "docker", "image": "alpine:3", **env, **docker, **self.some(ports={"80": 8080}, tty=True)},
            {"kind": "singularity", "image": "a.sif", **env, **self.some(nv=True, binds=["/a:/b"], extra_args=["-C"])},
        ]
        slurm = self.some(partition="gpu", nodes=2, mem="4G", extra_sbatch_args=["--comment='a b' -x n1"], qos="low")
        return {"executor": self.pick(executors)} | self.some(
            target=self.pick([{"kind": "slurm", **slurm}, {"kind": "local", "working_directory": "scratch"}]),
            resources=self.some(cpus=2, gpus=0, memory_gb=4, walltime="01:00:00"),
            secrets={"TOKEN": {"value": "hunter2"}},
        )


def link(source, output, target, input):
    return {"source": source, "source_output": output, "target": target, "target_input": input}


def generated(seed, runnable=False):
    return Generator(seed, runnable).workflow()
