"""The runtime's side of a Snakefile."""

from __future__ import annotations

import os
import shlex
import sys
from contextlib import contextmanager

from ..disk import files
from ..disk.failure import Refusal, describe, printable
from ..disk.names import digest_of, task_file
from ..scan.scan import Scan
from ..state.choices import Choices
from ..state.locks import lead
from ..state.plan import Plan
from ..state.pools import lanes_for, pool_sizes
from ..state.queue import Queue
from ..state.run import Run, tell
from .configuring import require_fresh
from .flags import Names
from .leader import begin, finish, has_chores, left_undone, new_run_id
from .previews import commands_of, print_summary, tell_work
from .relays import publish_team, teams_of
from .snakemake_internals import Snakemake
from .supervision import accept_all, usable_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from horus_compile.ir import Task

    from .flags import Flags
    from .relays import Team

FEW_BATCHES = 8  # an engine job costs as much as twenty small bodies, so more than these go into lanes
MOST_SHOWN = 20_000  # characters of the bodies in one job's command


@contextmanager
def _plainly() -> Iterator[None]:
    """Print an error and exit, since Snakemake would wrap it in a traceback."""
    try:
        yield
    except (Refusal, OSError) as error:
        tell(describe(error))
        raise SystemExit(2) from None


class SnakemakePlan:
    """Scans while the Snakefile is parsed, and writes nothing until `begin`.

    Stamps hold no state. They lie in a new folder for each run, so a killed run leaves no lock or
    incomplete file in the way of the next.
    """

    def __init__(self, state: str, workflow: Any, plan_id: str = "", command: str = "", folder: str = "") -> None:
        self.plan, self.workflow, self.engine = Plan(state), workflow, Snakemake(workflow)
        self.batches: dict[str, dict[int, list[tuple[str, int]]]] = {}  # by a map's file: see `Queue.jobs`
        self.launcher = shlex.join([sys.executable, "-I", "-S", self.plan.layout.launcher])
        self.stamps = f".snakemake/horus-{digest_of(self.plan.state)[:8]}"
        self.workdir = os.curdir if self.engine.included else folder  # the other file's rules start where they did
        # `horus run` leads its own runs, and a cluster job parses the Snakefile of a run under way.
        self.leading = "HORUS_RUN" not in os.environ
        self.flags: Flags | None = None
        with _plainly():
            if not folder:  # a Snakefile from before the plan's data was last written
                require_fresh(self.plan, "", command, os.curdir, {})
            todo = self._choose(plan_id, command, folder) if self.leading else Run.current(self.plan).todo()
            self.tasks = self.plan.rules_of(todo)
            self.commands = commands_of(self.plan)
            self.overridden = self._take_overrides()
        self.stale = {task.file for task in self.tasks}
        self.teams = self._teams()
        self.team_of = {relay[0].file: team for team in self.teams for relay in team}
        # For each stale task, the rules whose jobs must end before it counts as done.
        self.done_by = {task.rule: [task.rule] for task in self.tasks}
        for team in self.teams:
            rules = [relay[0].rule for relay in team[: self.workflow.cores]]
            self.done_by |= {task.rule: rules for relay in team for task in relay}
        if not self.engine.is_job:
            if not self.engine.included:
                self.engine.forget(lambda _: True, ["all"])
            self.engine.hook(self.begin, self.finish)

    def _choose(self, plan_id: str, command: str, folder: str) -> list[str]:
        """The tasks that this run visits, by the flags and the scan."""
        engine, options = self.engine, self.engine.options
        self.flags = flags = options.flags(engine.chosen)
        for objection in options.objections(self.plan.document):
            if not engine.included or options.no_hooks:
                raise Refusal(objection)
            tell(f"for the tasks of {self.plan.document}, {objection}")
        if engine.included:
            ports = (
                port for task in map(self.plan.task, self.plan.outline.tasks) for port in task.inputs if not port.source
            )
            known = {port.id for port in (*self.plan.outline.values, *ports)}
            flags.settings = {name: value for name, value in flags.settings.items() if name in known}
        self.plan = require_fresh(self.plan, plan_id, command, folder, flags.settings)
        names, self.choices = Names(self.plan, [engine.started_in, folder]), Choices()
        if engine.included:
            self._leave_the_others(flags, names)
        flags.apply(names, self.choices)
        if options.summary or options.detailed_summary:
            print_summary(self.plan, self.choices, options.detailed_summary)
            self._end(0)
        if flags.touch and not flags.dry:
            self._end(accept_all(self.plan, self.choices))
        if flags.dry:
            tell_work(self.plan, self.choices)
        os.environ["HORUS_RUN"] = new_run_id()
        self.scan = Scan(self.plan, self.choices, proving=not (flags.dry or options.draws))
        for note in () if self.scan.todo or has_chores(self.scan) else left_undone(self.scan):
            tell(note)
        return self.plan.needed(self.choices.goals) if options.draws else self.scan.todo

    def _end(self, status: int) -> None:
        """We have done all that was asked, unless another file has rules of its own."""
        if status or not self.engine.included:
            raise SystemExit(status)

    def _leave_the_others(self, flags: Flags, names: Names) -> None:
        """A name that is not ours may be a rule of the file that includes ours, and that may need any of our tasks."""
        targets = [name for name in flags.targets if names.find(name)]
        rules = [self.plan.task(goal).rule for goal in names.goals(targets)] or (["all"] if targets else [])
        self.engine.forget(lambda name: bool(names.find(name)), rules)
        flags.targets = targets if targets == flags.targets else []
        for words in (flags.forced, flags.until, flags.omitted):
            words[:] = filter(names.find, words)

    def _take_overrides(self) -> dict[str, set[str]]:
        """What `--set-threads` and `--set-resources` set for each stale task. A map's go to the rule of its slots."""
        overridden, moves, found = self.engine.overridden(), {}, {}
        if overridden:
            for task in self.tasks:
                for name in {task.id, task.rule, f"{task.rule}__slot"} & overridden.keys():
                    if task.slurm and self.engine.options.executor == "local" and not self.engine.is_job:
                        raise Refusal(
                            printable(f"`{task.id}` has a SLURM target, so set its resources in the document")
                        )
                    moves[name] = f"{task.rule}__slot" if task.map else task.rule
                    found[task.id] = overridden[name]
        self.engine.move_overrides(moves)
        return found

    def _teams(self) -> list[Team]:
        """The tasks that share jobs. One that Snakemake must count, or a user must see, keeps its own."""
        if not self.engine.runs_all_here or self.engine.options.draws or (self.flags and self.flags.dry):
            return []
        if not self.workflow.resource_settings.cores:
            return []
        counted = {task.id for task in self.tasks if not task.map and _is_sized(task)} | self.overridden.keys()
        teams = teams_of(self.tasks, self.workflow.cores, counted)
        return [team for team in teams if len(team) > 1 or len(team[0]) > 1]

    # What the rules are made of.

    def stamp(self, name: str) -> str:
        return f"{self.stamps}/{os.environ['HORUS_RUN']}/{name}"

    def after(self, *rules: str) -> list[str]:
        return list(map(self.stamp, dict.fromkeys(job for rule in rules for job in self.done_by.get(rule, ()))))

    def goal(self) -> list[str]:
        """The input of the rule `all`. A rule with no input always runs, which is wanted only if `begin` has chores."""
        return self.after(*self.done_by) or ([] if self.leading and has_chores(self.scan) else [os.curdir])

    def job(self, action: str, file: str) -> str:
        """A rule's command. The bodies follow as comments, for `-p` and for the message of a job that fails."""
        words, shown = f"{action} {file}" + (" {wildcards.n}" if action == "batch" else ""), []
        if action in ("task", "gather") and (team := self.team_of.get(file)):
            words = f"team {team[0][0].file}"
            shown = [task.id for relay in team for task in relay if not task.map]
        elif action == "lane":
            shown = [name for name in self.plan.task_in(file).fused if task_file(name) in self.stale]
        elif file in self.stale and (
            action in ("task", "batch") or (action == "gather" and self.engine.options.dryrun)
        ):
            shown = [self.plan.task_in(file).id]
        settings = self.overridden.get(shown[0], ()) if shown and action != "lane" else ()
        given = (
            "HORUS_THREADS={threads} " if "threads" in settings or (shown and self.engine.options.max_threads) else ""
        )
        given += "HORUS_MEM_MB={resources.mem_mb} " if not {"mem", "mem_mb"}.isdisjoint(settings) else ""
        given += f"HORUS_SENDING={self.engine.options.attempt or 1} " if self.engine.is_job else ""
        lines = [
            line for name in shown for line in (f"{name}:", *(f"    {one}" for one in self.commands.get(name, ())))
        ]
        comments = "".join(f"\n# {printable(line)}" for line in lines)[:MOST_SHOWN]
        return f"{given}exec {_literal(self.launcher)} {words}{_literal(comments)}"

    def retries(self, own: int) -> int:
        """A job tries its bodies again itself. Snakemake need only send again one that a cluster has lost."""
        options = self.engine.options
        return 0 if options.executor == "local" or self.engine.is_job else own or options.retries or 0

    def on_cluster(self, there: int) -> Callable[..., int]:
        """The threads of a task whose target is SLURM: without an executor, its job here only waits."""
        return lambda wildcards: there if self.workflow.non_local_exec else 1

    @staticmethod
    def by_attempt(*values: int) -> Callable[..., int]:
        return lambda wildcards, attempt: values[min(attempt, len(values)) - 1]

    def fan_out(self, file: str, checkpoint: Any) -> list[str]:
        """The jobs of a map, once its checkpoint has listed the stale slots."""
        listed = list(checkpoint.get().output)
        run, task = Run.current(self.plan), self.plan.task_in(file)
        assert task.map
        queue, maps = Queue(run, task), self.plan.fused_with(task, run.todo())
        listed += self.after(*(self.plan.task(name).rule for name in task.rows_from if name in task.fused))
        counted = any(each.id in self.overridden or self._is_limited(each) for each in maps)
        lone = len(maps) == 1 and not task.map.max_concurrency and (len(queue) <= FEW_BATCHES or _is_sized(task))
        if self.workflow.non_local_exec or ((counted or lone) and not task.slurm):
            self.batches[file] = batches = queue.jobs()
            # Snakemake limits a rule's jobs only by flag, so each waits for another.
            for earlier, number in zip(
                batches, list(batches)[task.map.max_concurrency or len(batches) :], strict=False
            ):
                batches[number].append((task.id, earlier))
            return listed + [self.stamp(f"{task.rule}__slot.{number}") for number in batches]
        lanes = min(len(queue), lanes_for(maps, run.choices.jobs, run.pools))
        return listed + [self.stamp(f"{self.plan.task(task.fused[0]).rule}__lane.{number}") for number in range(lanes)]

    def _is_limited(self, task: Task) -> bool:
        """Whether `--resources` limits something that its slots ask for."""
        asked = {"mem_mb": task.resources.memory_gb, "gpu": task.resources.gpus}
        return any(map(asked.get, self.engine.limited_resources()))

    def turn(self, file: str, number: str) -> list[str]:
        """The input of a batch: the listing, and the batches that it waits for."""
        first = self.plan.task(self.plan.task_in(file).fused[0])
        waits = self.batches.get(file, {}).get(int(number), ())
        names = [f"{first.rule}__list", *(f"{self.plan.task(name).rule}__slot.{batch}" for name, batch in waits)]
        return list(map(self.stamp, names))

    # The hooks.

    def begin(self) -> None:
        cluster, (keep_going, retries) = self.workflow.non_local_exec, self.engine.execution()
        if self.leading:
            with _plainly():
                self.lock = lead(self.plan)
                self.choices.jobs, self.choices.cluster = usable_cores() if cluster else self.workflow.cores, cluster
                begin(self.plan, os.environ["HORUS_RUN"], self.choices, self.scan)
        run = Run.current(self.plan)
        if cluster and not run.choices.cluster:  # `horus run` passed on an option that it does not know
            run.choices.cluster = True
            run.amend(choices=vars(run.choices), pools=pool_sizes(self.plan, run.choices, run.todo()))
        if keep_going or retries:
            run.amend(keep_going=keep_going or run.keep_going, retries=retries)
        if self.engine.options.default_resources and not cluster and any(task.slurm for task in self.tasks):
            run.say("`--default-resources` does not reach the jobs of a `slurm` target; set theirs in the document")
        for team in self.teams:
            publish_team(run, team)
        for name in set(files.names_in(self.stamps)) - {run.id}:
            files.remove(f"{self.stamps}/{name}")

    def finish(self, succeeded: bool) -> bool:
        if not self.leading:
            return succeeded
        try:
            return finish(Run.current(self.plan), succeeded)
        finally:
            self.lock.release()


def _is_sized(task: Task) -> bool:
    return (task.resources.cpus or 1) > 1 or any(
        value for name, value in vars(task.resources).items() if name != "cpus"
    )


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
