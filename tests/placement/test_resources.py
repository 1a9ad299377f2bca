"""`resources`, `capacity` and `max_concurrency` hold with no flag, and targets ask for what tasks declare."""

import socket
from itertools import accumulate

import pytest
from scratch_project import over, task

from horus_compile.api import check_workflow, compile_workflow
from horus_compile.ir.placement import seconds_of

HERE = f"local://{socket.gethostname()}"


def busy(name, weight=1, **more):
    command = f'echo +{weight} >> "$TRACE"; sleep 0.3; echo -{weight} >> "$TRACE"'
    if "over" in more:
        return task(name, command, {"items": "items/"}, {"out": f"{name}/"}, **more)
    return task(name, command, **more)


def peak(result):
    return max(accumulate(int(line) for line in result.trace if line[0] in "+-"))


@pytest.mark.slow
def test_max_concurrency_counts_tasks_and_slots_together(on_both):
    on_both.write({f"items/{number}": "" for number in range(4)})
    on_both.define(busy("a"), busy("b"), busy("c"), busy("each", over=over("items")), max_concurrency=2)
    assert peak(on_both.run(jobs=8)) == 2


@pytest.mark.slow
def test_a_body_of_three_cpus_counts_as_three(on_both):
    on_both.write({f"items/{number}": "" for number in range(3)})
    wide = {"weight": 3, "resources": {"cpus": 3}}
    on_both.define(busy("a", **wide), busy("b"), busy("c"), busy("each", over=over("items"), **wide))
    assert peak(on_both.run(jobs=4)) in (3, 4)


def test_a_task_that_waits_its_turn_does_not_start_after_a_failure(project):
    project.define(*(task(name, "sleep 1; exit 1") for name in "abc"), max_concurrency=1)
    assert len(project.run(jobs=3, fails=True).ran) == 1


def test_a_body_wider_than_the_run_takes_all_of_it(project):
    project.define(*(busy(name, resources={"cpus": 64}) for name in "ab"))
    assert peak(project.run()) == 1


@pytest.mark.parametrize("amount", ["cpus", "gpus", "memory_gb", "vram_gb"])
@pytest.mark.slow
def test_tasks_wait_until_they_fit_the_capacity(project, amount):
    project.define(*(busy(name, 2, resources={amount: 2}) for name in "abc"), capacity={HERE: {amount: 5}})
    assert peak(project.run(jobs=8)) == 4


def test_asking_for_more_than_there_is_fails(project):
    project.define(busy("a", resources={"gpus": 1}), capacity={HERE: {"gpus": 0}})
    result = project.run(fails=True)
    assert result.ran == [] and "it asks for 1 gpus, and `capacity` has 0" in result.output


def test_the_capacity_of_another_machine_limits_nothing(project):
    project.define(busy("a", resources={"gpus": 1}), capacity={"local://elsewhere": {"gpus": 0}})
    assert peak(project.run()) == 1


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 5400), ("2:30", 150), ("01:30:00", 5400), ("1-2", 93600), ("1-0:1", 86460), ("1h 30m", 5400), ("x", None)],
)
def test_walltimes(text, seconds):
    assert seconds_of(text) == seconds


def test_a_job_asks_for_the_resources_of_its_task_and_the_time_of_its_batch(project):
    resources = {"cpus": 4, "memory_gb": 2, "gpus": 1, "walltime": "2:30:00"}
    target = {"kind": "slurm", "partition": "gpu", "extra_sbatch_args": ["-C 'a|b'", "--nice=5"], "poll_timeout": 1}
    project.define(busy("each", over=over("items"), resources=resources, target=target, batch=10))
    slurm = check_workflow(project / "wf.yaml").tasks[0].slurm
    assert (slurm.cpus_per_task, slurm.gres) == (4, "gpu:1")
    compile_workflow(project / "wf.yaml", project / "Snakefile")
    asked = 'mem_mb=2048, runtime=1500, gres="gpu:1", slurm_partition="gpu", slurm_extra="--nice=5", constraint="a|b"'
    assert f"resources: {asked}\n" in project.read("Snakefile")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": {"kind": "ssh", "host": "h"}}, "use a `slurm` target or `snakemake --executor`"),
        ({"target": {"kind": "slurm"}, "resources": {"walltime": "soon"}}, "cannot take `soon` as the walltime"),
        ({"target": {"kind": "slurm", "extra_sbatch_args": ["--array=1-3"]}}, "cannot pass `--array=1-3`"),
        ({"target": {"kind": "slurm", "extra_sbatch_args": ["--comment='x"]}}, "No closing quotation"),
        ({"executor": {"kind": "docker", "image": "i", "volumes": {"a": "b"}}}, "`b`, which is not an absolute path"),
        ({"secrets": {"A=B": {"value": "x"}}}, "cannot have an environment variable called `A=B`"),
    ],
)
def test_refusals(project, keys, message):
    project.define(busy("a", **keys))
    assert message in project.refusal()


def test_bodies_get_their_threads_and_distinct_gpus(project):
    project.document = "wf.horus"
    project.env = {name: value for name, value in project.env.items() if not name.endswith("_THREADS")}
    project.env |= {"CUDA_VISIBLE_DEVICES": "GPU-a,5", "MKL_NUM_THREADS": "7"}
    show = "echo ${OMP_NUM_THREADS-no} $MKL_NUM_THREADS ${task.resources.cpus}"
    text = f"""workflow w
        capacity "localhost" {{ gpus 4 \n memory_gb 0.5 }}
        param names: list = ["a", "b"]
        task plain() -> out: file = "plain" {{ run "{show} > $out" }}
        task wide(plain.out) -> to: file = "wide" {{ cpus 64 \n run "{show} > $to" }}
        map each(name in names by value, wide.to) -> out: folder = "each" {{
            gpus 1 \n memory_gb 0.25 \n timeout 30
            run "{show} $CUDA_VISIBLE_DEVICES > $out/x; until [ $(cat each/*/x | wc -l) = 2 ]; do sleep 0.01; done"
        }}"""
    project.write({"wf.horus": text})
    project.run(jobs=3)
    assert (project.read("plain"), project.read("wide")) == ("no 7 1\n", "3 7 3\n")
    assert {project.read(f"each/{name}/x") for name in "ab"} == {"1 7 1 GPU-a\n", "1 7 1 5\n"}


@pytest.mark.slow
def test_checkpoints_last_until_success_forcing_or_a_new_fingerprint(project):
    project.document = "wf.horus"
    count = "echo >> ${task.checkpoints}/n; echo $(wc -l < ${task.checkpoints}/n) ${task.resources.memory_gb} >> $TRACE"
    text = f'task t(data) -> out: file = "out" {{\nretries 1\nmemory_gb 1, 2.5\nrun "{count}; cp ready $out"\n}}'
    project.write({"wf.horus": f'workflow w\ninput data: file = "data"\n{text}', "data": "one"})
    assert project.run(fails=True).trace == ["1 1", "2 2.5"]
    assert project.run(fails=True).trace == ["3 1", "4 2.5"]
    assert project.run("-B", fails=True).trace == ["1 1", "2 2.5"]
    project.write({"data": "two", "ready": ""})
    assert project.run().trace == ["1 1"]
    (project / "out").unlink()
    assert project.run().trace == ["1 1"]
