"""A random workflow over a sample sheet, with what a clean run of it gives, worked out without the product."""

import shutil
from collections import namedtuple

# `needs` are the units whose outputs it names, and `inputs` all that it depends on.
Unit = namedtuple("Unit", "path text inputs needs")
OPTIONAL = ("link", "both", "call", "pair", "split", "note", "shelve")
SHEET = "input sheet: table(sample: str, lane: str, patient: str, kind: str, reads: file, remark: str?)"


class RowModel:
    """Every body appends to its output, so that a leftover would show."""

    def __init__(self, rng):
        self.rng = rng
        self.has = {name for name in OPTIONAL if rng.random() < 0.6}
        self.temp = {name for name in ("align", "trim", "call") if rng.random() < 0.4}
        self.keep = {name for name in ("align", "trim", "merge", "concat", "summary") if rng.random() < 0.4}
        self.published, self.keeps_going = rng.random() < 0.5, rng.random() < 0.5
        self.lanes = {(f"s{rng.randrange(4)}", str(rng.randrange(2))): rng.randrange(4) for _ in range(5)}
        self.hidden, self.remark, self.contigs = set(), "", ["c1", "c2"]
        self.k, self.least, self.wanted, self.merge = 1, rng.randrange(2), True, "merge"
        self.versions = dict.fromkeys(("align", "trim", "merge", "concat", "summary", "both", "shout", "pair"), 0)

    def document(self):
        def block(name, head, body, key="${x.key}", setting=""):
            keep = "keep true\n" * (name in self.keep)
            unit = f"{name}-{key}" if key else name
            guard = f'echo {unit} >> $TRACE; sh "$TRACE.pause"; test "$(cat $TRACE.bad)" != {unit}'
            version = f"echo {name}{self.versions[name]} >> $out; " if name in self.versions else ""
            return f'{head} {{\n{keep}{setting}run """{guard}; {version}{body}"""\n}}'

        def temp(name):
            return " [temp]" * (name in self.temp)

        merge, part = self.merge, ' = "work/${x.sample}.${x.lane}"' * self.published
        lines = [
            "workflow rows",
            "failure_policy continue" * self.keeps_going,
            f'{SHEET} = "sheet.csv"\ninput contigs: lines = "contigs.txt"',
            'input report: folder = "report"',
            f"param k: int = {self.k}\nparam least: int = {self.least}",
            f"param wanted: bool = {str(self.wanted).lower()}",
            block(
                "align",
                f"map align(x in sheet by (sample, lane)) -> out: file{part}{temp('align')}, size: int",
                "cat ${x.reads} >> $out; cat ${x.reads} >> ${size.path}",
            ),
            block(
                "trim",
                f"map trim(x in align where size >= least, k) -> out: file{temp('trim')}",
                "echo k$k >> $out; cat ${x.out} >> $out",
            ),
            block(
                "merge",
                f'map {merge}(x in trim group sample) -> out: file = "merged/${{x.sample}}.txt"',
                "cat ${x.out} >> $out",
            ),
            block(
                "summary",
                f'task summary(x in {merge}) -> out: file = "report/summary"',
                "cat ${x.out} /dev/null >> $out",
                key="",
            ),
            block("index", 'task index(report) -> out: file = "index.txt"', "cat $report/* >> $out", key=""),
        ]
        more = {
            "link": [("link", "map link(x in trim) -> out: folder", "ln -s ${x.out} $out/link")],
            "both": [("both", "map both(x in trim zip y in align) -> out: file", "cat ${x.out} ${y.out} >> $out")],
            "call": [
                (
                    "call",
                    f"map call(x in {merge} cross c in contigs) -> out: file{temp('call')}",
                    "echo $c >> $out; cat ${x.out} >> $out",
                    "${x.key}/$c",
                ),
                ("concat", "map concat(x in call group sample) -> out: file", "cat ${x.out} >> $out"),
            ],
            "pair": [
                (
                    "pair",
                    f'map pair(x in {merge} where kind == "t" join y in {merge} where kind == "n" on patient)'
                    ' -> out: file = "merged/${x.patient}.pair"',
                    "cat ${x.out} ${y.out} >> $out",
                    "${x.key}/${y.key}",
                )
            ],
            "split": [
                (
                    "split",
                    f"map split(x in {merge}) -> out: folder",
                    "grep '^[1-3]$' ${x.out} | split -dl1 - $out/ || :",
                ),
                (
                    "shout",
                    "map shout(x in split cross y in x.out) -> out: file",
                    "cat $y >> $out",
                    "${x.key}/${y.key}",
                ),
            ],
            "note": [("note", 'task note() -> out: file = "report/note"', "echo note >> $out", "", "when wanted\n")],
            "shelve": [("shelve", 'map shelve(x in inbox) -> out: folder = "shelf"', "mv $x $out/")],
        }
        lines += ['input inbox: folder = "inbox"'] * ("shelve" in self.has)
        return "\n".join(lines + [block(*one) for name in sorted(self.has) for one in more[name]]) + "\n"

    def rows(self):
        return [(sample, lane, n) for (sample, lane), n in self.lanes.items() if sample not in self.hidden]

    def write(self, project):
        def line(sample, lane):
            number = int(sample[1])
            return f"{sample},{lane},p{number // 2},{'tn'[number % 2]},reads/{sample}.{lane},{self.remark}\n"

        shutil.rmtree(project / "reads", ignore_errors=True)
        (project / "inbox").mkdir(exist_ok=True)
        project.write({f"reads/{sample}.{lane}": f"{n}\n" for sample, lane, n in self.rows()})
        sheet = "sample,lane,patient,kind,reads,remark\n" + "".join(line(*row[:2]) for row in self.rows())
        project.write({project.document: self.document(), "sheet.csv": sheet, "contigs.txt": "\n".join(self.contigs)})

    def units(self):
        units = {}

        def add(task, key, needs, own="", path=None, extra=None):
            name = f"{task}-{key}" if key else task
            head = f"{task}{self.versions[task]}\n" if task in self.versions else ""
            text = head + own + "".join(units[need].text for need in needs)
            inputs = (head, own, extra, [(units[need].path, units[need].text) for need in needs])
            units[name] = Unit(path or f"horus-out/{task}/out/{key}/out", text, repr(inputs), needs)
            return name

        samples = {}
        for sample, lane, n in self.rows():
            key = f"{sample}/{lane}"
            aligned = add("align", key, [], f"{n}\n", f"work/{sample}.{lane}" * self.published)
            if n >= self.least:
                samples.setdefault(sample, []).append(trimmed := add("trim", key, [aligned], f"k{self.k}\n"))
                if "link" in self.has:
                    add("link", key, [trimmed], path=f"horus-out/link/out/{key}/link")
                if "both" in self.has:
                    add("both", key, [trimmed, aligned])
        merged = {sample: add("merge", sample, lanes, path=f"merged/{sample}.txt") for sample, lanes in samples.items()}
        for sample, name in merged.items():
            if "call" in self.has and self.contigs:
                add("concat", sample, [add("call", f"{sample}/{c}", [name], f"{c}\n") for c in self.contigs])
            normal = f"s{int(sample[1]) + 1}"
            if "pair" in self.has and sample in ("s0", "s2") and normal in merged:
                add("pair", f"{sample}/{normal}", [name, merged[normal]], path=f"merged/p{int(sample[1]) // 2}.pair")
            if "split" in self.has:
                units[f"split-{sample}"] = Unit(None, "", units[name].text, [name])
                pages = [line for line in units[name].text.split() if line in "123"]
                for number, page in enumerate(pages):
                    add("shout", f"{sample}/{number:02}", [], f"{page}\n")
        note = [add("note", "", [], "note\n", "report/note")] if "note" in self.has and self.wanted else []
        add("index", "", [*note, add("summary", "", list(merged.values()), path="report/summary")], path="index.txt")
        return units

    def is_temporary(self, name):
        return name.partition("-")[0] in self.temp

    def change(self):
        rng = self.rng
        sample = f"s{rng.randrange(4)}"
        action = rng.choice(
            ["lane", "lane", "drop", "subset", "subset", "k", "least", "body", "contigs", "wanted", "name"]
        )
        if action == "lane":
            self.lanes[sample, str(rng.randrange(3))] = rng.randrange(4)
        elif action == "drop" and self.lanes:
            del self.lanes[rng.choice(sorted(self.lanes))]
        elif action == "subset":
            self.hidden = set() if self.hidden else {f"s{n}" for n in range(4) if rng.random() < 0.6}
        elif action == "k":
            self.k = 3 - self.k
        elif action == "least":
            self.least = rng.randrange(4)
        elif action == "body":
            self.versions[rng.choice(sorted(self.versions))] ^= 1
        elif action == "contigs":
            self.contigs = rng.sample(["c1", "c2", "c3"], rng.randint(0, 3))
        elif action == "wanted":
            self.wanted = not self.wanted
        else:
            self.merge, self.remark = ("merge", "") if self.merge != "merge" else ("combine", "renamed")
