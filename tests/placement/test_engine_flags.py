"""The engines' own flags are honoured, or refused with what to type instead."""

from argparse import Namespace

import pytest

from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.engines.flags import Names
from horus_compile.runtime.engines.make_flags import make_flags, read_arguments
from horus_compile.runtime.engines.snakemake_internals import Options
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan

DOCUMENT = """workflow flags
param names: list = ["a", "b"]
param level: int = 1 [max 9]
task index() -> built: file = "out/index.txt" { run "echo index >> $TRACE; echo {built} > $built" }
map each(name in names by value, index.built, level) -> out: folder = "out/each" {
    run '''
        echo ${name.key} >> $TRACE
        test ! -e fail-${name.key}-${task.attempt}
        echo $level ${task.resources.cpus} $OMP_NUM_THREADS > $out/x
    '''
}
task sum(each.out) -> total: file = "total" { run "echo sum >> $TRACE; cat $out/*/x > $total" }
task notes() -> out: file = "notes" { run "echo notes >> $TRACE; touch $out" }
""".replace("'''", '"""')
ALL = ["index", "each", "sum", "notes"]


@pytest.fixture
def flags(project):
    project.document = "wf.horus"
    project.env.pop("OMP_NUM_THREADS", None)
    project.write({"wf.horus": DOCUMENT})
    return project


def chosen(plan, flags):
    flags.apply(Names(plan), choices := Choices())
    return sorted(plan.needed(choices.goals), key=ALL.index), sorted(choices.force, key=ALL.index)


def test_flags_choose_the_work(flags):
    flags.compile()
    plan = Plan(str(flags / ".horus/wf.horus"))
    for options, work in [
        ({"forceall": True}, (ALL, ALL)),
        ({"forceall": True, "targets": ["out/each/a/x"]}, (ALL[:2], ALL[:2])),
        ({"force": True, "targets": ["each__slot"]}, (ALL[:2], ["each"])),
        ({"forcerun": ["notes"], "targets": ["./out/index.txt"]}, (["index", "notes"], ["notes"])),
        ({"until": ["each"]}, (ALL[:2], [])),
        ({"omit_from": ["each"]}, (["index", "notes"], [])),
    ]:
        assert chosen(plan, Options(Namespace(**options)).flags()) == work, options
    letters, words, rest = read_arguments(["-j", "2", "-sB", "--keep", "-I", "kit", "total", "CC=cc"])
    assert rest == ["-j", "2", "-sB", "--keep", "-I", "kit", "CC=cc"] and make_flags(plan, letters, words).keep_going
    assert chosen(plan, make_flags(plan, letters, words)) == (ALL[:3], ALL[:3])
    for arguments, advice in [
        (["-i"], "use `-k`"),
        (["--what-if=x"], "--force TASK"),
        (["level=2"], "--set level=2"),
        (["out/indx.txt"], "did you mean `out/index.txt`"),
    ]:
        with pytest.raises(Refusal, match=advice):
            chosen(plan, make_flags(plan, *read_arguments(arguments)[:2]))
    assert "horus accept" in next(Options(Namespace(rerun_triggers={"mtime"})).objections("wf.horus"))


def test_make_keeps_going_and_forces(flags):
    flags.write({"fail-a-1": ""})
    assert flags.run("-k", jobs=1, fails=True).ran == ["a", "b", "index", "notes"]
    assert flags.horus("run", "wf.horus", "-j1", "--", "-kB", "out/each", fails=True).ran == ["a", "b", "index"]
    assert "would run each (1 of 2 slots; " in flags.run("-n").output
    assert "--force TASK" in flags.run("-W", "notes", fails=True).output


@pytest.mark.smoke
def test_snakemake_takes_flags_from_a_profile_and_the_command_line(flags):
    flags.engine = "snakemake"
    flags.write({"fail-a-1": "", "profile/config.yaml": "retries: 1\nset-threads: {each: 2}\nscheduler: greedy\n"})
    done = flags.run("--profile", "profile", "-p", "total", "--config", "level=3")
    assert done.ran == ["a", "a", "b", "index", "sum"] and flags.read("total") == "3 2 2\n" * 2
    assert "echo {built} > $built" in done.output and "test ! -e fail-" in done.output
    # Without `--config`, the same Snakefile goes back to the document's own value.
    assert flags.call("snakemake", "-j1", "-k", "-R", "index", fails=True).ran == ["a", "b", "index", "notes"]
    assert flags.read("out/each/b/x") == "1 1 1\n"


@pytest.mark.slow
def test_snakemake_shows_the_tasks_and_refuses_what_it_cannot_do(flags):
    flags.engine = "snakemake"
    assert "out/index.txt\t-\tindex\t" in flags.run("--summary").output
    assert "horus clean wf.horus" in flags.run("--delete-all-output", fails=True).output
    assert "level" in flags.run("--config", "level=10", fails=True).output
    through = flags.horus("run", "wf.horus", "--engine", "snakemake", "--", "-U", "each", "--config", "level=5")
    assert through.ran == ["a", "b", "index"] and flags.read("out/each/a/x") == "5 1 1\n"


@pytest.mark.smoke
def test_an_including_snakefile_keeps_its_folder_its_hooks_and_our_verdict(flags):
    hooks = "".join(f'{hook}:\n    print("{hook}" + "!")\n' for hook in ("onstart", "onsuccess", "onerror"))
    mine = 'rule mine:\n    input: rules.notes.output\n    output: "mine{n}"\n    shell: "touch {output}"\n'
    flags.write({"fail-a-1": "", "other/Snakefile": f'include: "../plan.smk"\n{hooks}{mine}'})
    flags.horus("compile", "wf.horus", "-o", "plan.smk")
    done = flags.call("sh", "-c", "cd other; snakemake -k -j2 --scheduler greedy all mineX", fails=True)
    assert done.ran == ["a", "b", "index", "notes"] and (flags / "other/mineX").exists()
    assert "onstart!" in done.output and "onerror!" in done.output and "onsuccess!" not in done.output


@pytest.mark.slow
def test_under_snakemake_a_chain_is_one_job_unless_a_task_must_be_counted(flags):
    flags.engine = "snakemake"
    steps = [f'task t{n}(t{n - 1}.o{n - 1}) -> o{n}: file = "{n}" {{ run "echo $PPID > $o{n}" }}' for n in range(1, 5)]
    flags.write({"wf.horus": 'workflow w\ntask t0() -> o0: file = "0" { run "echo $PPID > $o0" }\n' + "\n".join(steps)})
    flags.run("t3", "t1", "--set-threads", "t3=2")
    assert flags.read("0") == flags.read("2") != flags.read("3") and not (flags / "4").exists()
