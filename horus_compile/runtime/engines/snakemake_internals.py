"""All that we take from Snakemake beyond the language of its Snakefiles.

A Snakefile is parsed before it may know the flags, and its hooks replace those of a file that includes it. So this
reaches inside. CI tries it on the oldest and the newest Snakemake that the package allows.
"""

from __future__ import annotations

import json
import sys
import threading

from ..disk.failure import Refusal
from .flags import Flags

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

CLEAN, PLAN, ACCEPT = "use `horus clean {}`", "use `horus plan {}`", "use `horus accept {} TASK`, or `--touch`"
BY_CONTENT = "tasks rerun by content; to keep what one has made, " + ACCEPT
# The flags that a plan cannot honour, each with what to do instead.
INSTEAD = {
    "delete_all_output": CLEAN,
    "delete_temp_output": "a run deletes `[temp]` outputs itself; for others, " + CLEAN,
    "all_temp": "mark the outputs `[temp]` in the document",
    "cleanup_metadata": ACCEPT,
    "consider_ancient": BY_CONTENT,
    "ignore_incomplete": "an unfinished unit always runs again; leave the flag out",
    "list_changes": PLAN,
    "list_input_changes": PLAN,
    "list_params_changes": PLAN,
    "list_untracked": "use `horus why FILE`",
    "report": "use `horus report {}`",
    "archive": "copy the project's folder, which holds all that a run needs",
    "containerize": "give the tasks a `docker` or `apptainer` executor in the document",
    "generate_unit_tests": "use `horus debug {} UNIT` to try one body",
    "debug": "use `horus debug {} UNIT`",
    "edit_notebook": "a plan has no notebooks",
    "draft_notebook": "a plan has no notebooks",
    "conda_create_envs_only": "environments are built when a body first needs them; try `horus run {} --limit 1`",
    "immediate_submit": "jobs are sent as their inputs appear; keep Snakemake alive, as in tmux or a job of its own",
    "cache": "set `keep true` in the document",
    "batch": "use `horus run {} --limit N`, or a map's `batch`",
    "set_scatter": "a map has a slot for each item; set its `batch` in the document",
    "allowed_rules": "name the tasks as targets, or use `--until` or `--omit-from`",
    "default_storage_provider": "the project's folder must be on a disk that all jobs share",
    "no_hooks": "the hooks take the run's lock; leave the flag out",
}
PICTURES = ("dag", "rulegraph", "filegraph", "d3dag")


class Options:
    """Snakemake's parsed command line, profiles included. One that is not there, or not in this version, is None."""

    def __init__(self, parsed: object) -> None:
        self.parsed = parsed

    def __getattr__(self, name: str) -> Any:
        return getattr(self.parsed, name, None)

    @property
    def draws(self) -> bool:
        return any(getattr(self, name) for name in PICTURES)

    def objections(self, document: str) -> Iterator[str]:
        for name, advice in INSTEAD.items():
            if getattr(self, name) or (name == "cache" and self.cache is not None):
                yield f"`--{name.replace('_', '-')}` cannot be honoured: {advice.format(document)}"
        if self.rerun_triggers and not {str(trigger) for trigger in self.rerun_triggers} >= {"code", "input", "params"}:
            yield f"`--rerun-triggers` cannot be honoured: {BY_CONTENT.format(document)}"

    def flags(self, chosen: Any = None) -> Flags:
        """`chosen` is the settings of the DAG, which a program that calls Snakemake's API has too."""
        flags = Flags()
        given = chosen or self
        flags.targets, flags.until = list(map(str, given.targets or ())), list(map(str, given.until or ()))
        flags.omitted, flags.forced = list(map(str, given.omit_from or ())), list(map(str, given.forcerun or ()))
        flags.force_all = bool(given.forceall)
        if chosen.forcetargets if chosen else self.force:
            if flags.targets in ([], ["all"]):
                raise Refusal("`--force` forces the tasks that are its targets; name one, or use `--forceall`")
            flags.forced += flags.targets
        flags.keep_going, flags.retries = bool(self.keep_going), self.retries or 0
        flags.keep_temp, flags.dry = bool(self.notemp), bool(self.dryrun or self.executor == "dryrun")
        flags.touch = bool(self.touch or self.executor == "touch")
        flags.settings = self._settings()
        return flags

    def _settings(self) -> dict[str, str]:
        values: dict[str, Any] = {}
        for path in self.configfile or ():
            values |= sys.modules["snakemake.common.configfile"].load_configfile(path)
        written = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
        return written | dict(entry.partition("=")[::2] for entry in self.config or ())


def parse_options(arguments: list[str]) -> Options:
    """For a process that is about to start Snakemake."""
    from importlib import import_module

    return Options(import_module("snakemake.cli").parse_args(arguments)[1])


class Snakemake:
    """The process that is parsing our Snakefile."""

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self.options, self.chosen = Options(None), None
        frame: Any = sys._getframe()
        while frame := frame.f_back:
            if frame.f_code.co_name == "args_to_api":
                self.options = Options(frame.f_locals["args"])
            elif type(frame.f_locals.get("self")).__name__ == "DAGApi":
                self.chosen = frame.f_locals["self"].dag_settings
        self.included = len(workflow.included_stack) > 1
        self.is_job = workflow.workflow_settings.exec_mode.name != "DEFAULT"  # of an executor, on another machine
        self.started_in: str = workflow.workdir_init

    @property
    def runs_all_here(self) -> bool:
        """Whether it will run our jobs on this machine, with no flag that singles some out."""
        options = self.options
        return bool(options.parsed) and options.executor == "local" and not (options.prioritize or self.included)

    def forget(self, ours: Callable[[str], bool], targets: list[str]) -> None:
        """Take our tasks out of the flags that choose work, since the scan has dealt with them. Add `targets`."""
        if chosen := self.chosen:
            for name in ("targets", "forcerun", "until", "omit_from"):
                setattr(chosen, name, frozenset(word for word in getattr(chosen, name) or () if not ours(str(word))))
            chosen.targets |= frozenset(targets)

    def overridden(self) -> dict[str, set[str]]:
        """The rules that `--set-threads` and `--set-resources` name, each with what they set."""
        settings = self.workflow.resource_settings
        found = {rule: set(dict(values.items())) for rule, values in settings.overwrite_resources.items()}
        return found | {rule: {"threads", *found.get(rule, ())} for rule in settings.overwrite_threads}

    def move_overrides(self, rules: Mapping[str, str]) -> None:
        """Make those two flags speak of other rules. It must come before any rule is defined."""
        settings = self.workflow.resource_settings
        for name in ("overwrite_threads", "overwrite_resources"):
            setattr(settings, name, {rules.get(rule, rule): value for rule, value in getattr(settings, name).items()})
            vars(settings).pop(f"_parsed_{name}", None)

    def limited_resources(self) -> set[str]:
        """Those that `--resources` limits. Memory goes by several names."""
        names = set(dict(self.workflow.resource_settings.resources.items())) - {"_cores", "_nodes"}
        return {"mem_mb" if name in ("mem", "mem_mib") else name for name in names}

    def execution(self) -> tuple[bool, int]:
        """`--keep-going` and `--retries`, once jobs are about to run."""
        settings = self.workflow.execution_settings
        return settings.keep_going, settings.retries

    def hook(self, begin: Callable[[], None], finish: Callable[[bool], bool]) -> None:
        """Put these around the hooks of a file that includes ours. `finish` says whether the run succeeded."""
        workflow, check = self.workflow, self.workflow.check

        def once_parsed() -> None:
            on_start, on_success, on_error = workflow._onstart, workflow._onsuccess, workflow._onerror

            def start(log: object) -> None:
                begin()
                on_start(log)

            def end(log: object, succeeded: bool) -> None:
                _cancel_timers()
                verdict = finish(succeeded)
                (on_success if verdict else on_error)(log)
                if succeeded and not verdict:
                    raise SystemExit(1)

            workflow._onstart = start
            workflow._onsuccess, workflow._onerror = lambda log: end(log, True), lambda log: end(log, False)
            workflow.default_target = workflow.default_target or "all"  # `include` puts back the one from before
            check()

        workflow.check = once_parsed


def _cancel_timers() -> None:
    """The scheduler is done, but a timer that it set to wake itself would hold up the exit by a second."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "snakemake." in getattr(thread.function, "__module__", ""):
            thread.cancel()
