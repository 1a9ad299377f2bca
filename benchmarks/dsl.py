"""How the commands that read a `.horus` file grow with it, beside the same workflow in YAML."""

import argparse
import json
import os

from harness import HORUS, machine, measure, median, print_table, scratch


def chain(size):
    """Tasks that each read the one before, as a `.horus` file and as YAML."""
    lines = ["workflow chain", "", 'input seed: file = "seed.txt"']
    tasks, edges = [], []
    for number in range(size):
        source = f"step{number - 1}.text" if number else "seed"
        lines += ["", f"task step{number}(before = {source}) -> text: file {{", '    run "sort $before > $text"', "}"]
        tasks.append(
            {
                "kind": "horus_task",
                "id": f"step{number}",
                "name": f"step{number}",
                "inputs": [{"kind": "file", "id": "before", "path": "seed.txt"}],
                "outputs": [{"kind": "file", "id": "text", "path": f"horus-out/step{number}/text"}],
                "runtime": {"kind": "command", "command": "sort $before > $text"},
                "executor": {"kind": "shell"},
            }
        )
        edge = {"source": f"step{number - 1}", "source_output": "text", "target": f"step{number}"}
        edges += [edge | {"target_input": "before"}] if number else []
    document = {"kind": "horus_workflow", "name": "chain", "tasks": tasks, "edges": edges}
    return "\n".join(lines) + "\n", json.dumps(document, indent=1)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[5, 500, 5000])
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args(arguments)
    commands = {
        "check .horus": ["check", "{}.horus"],
        "check YAML": ["check", "{}.yaml"],
        "fmt --check": ["fmt", "--check", "{}.horus"],
        "convert": ["convert", "{}.yaml", "-o", "-"],
    }
    rows = []
    with scratch() as folder:
        for size in options.sizes:
            for suffix, text in zip(("horus", "yaml"), chain(size), strict=True):
                (folder / f"{size}.{suffix}").write_text(text)
        measure(folder, [HORUS, "check", f"{options.sizes[0]}.horus"])  # fills the grammar's cache
        for name, words in commands.items():
            # The sizes take turns, so that a busy moment costs them alike.
            rounds = [
                [measure(folder, [HORUS, *(word.format(size) for word in words)]) for size in options.sizes]
                for _ in range(options.repeats)
            ]
            times = [median(column) for column in zip(*rounds, strict=True)]
            rows.append([name, *(f"{time} ({time.seconds / times[0].seconds:.2f}x)" for time in times)])
        uncached = ["env", f"XDG_CACHE_HOME={os.devnull}", HORUS, "check", f"{options.sizes[0]}.horus"]
        cold = median([measure(folder, uncached) for _ in range(options.repeats)])
    print_table(f"A chain of tasks ({machine()})", ["Command", *(f"{size:,} tasks" for size in options.sizes)], rows)
    print(f"\nWith no cache of the grammar, checking {options.sizes[0]:,} tasks takes {cold}.")


if __name__ == "__main__":
    main()
