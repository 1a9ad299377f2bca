"""What commands print for programs under `--json`, and the result that a typed run prints."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from horus_compile.api.documents.document import Document
from horus_compile.runtime.disk.failure import Refusal

json_option = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, also for an error.")
log_level_option = click.option(
    "--log-level",
    type=click.Choice(["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], case_sensitive=False),
    help="Show what typed tasks and hooks log from this level up; by default, INFO.",
)


def print_json(data: object, one_line: bool = True) -> None:
    click.echo(json.dumps(data, indent=None if one_line else 2))


def _error(code: str, kind: str, message: str, task: str | None = None, issues: Any = ()) -> dict[str, Any]:
    field = next((issue.get("field") for issue in issues), None)
    return {"code": code, "type": kind, "message": message, "task": task, "field": field, "issues": list(issues)}


@contextmanager
def answering(as_json: bool) -> Iterator[None]:
    """Keeps what the user's modules print out of the answer, and gives a refusal in the form that was asked for."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        from horus_compile.diagnostics import Refused
        from horus_compile.typed.errors import PluginLoadError, WorkflowRunnerError

        if not isinstance(error, Refused | Refusal | WorkflowRunnerError):
            raise
        if not as_json:
            raise Refusal(str(error)) if isinstance(error, WorkflowRunnerError) else error from None
        found = error.diagnostics if isinstance(error, Refused) else []
        issues = [
            {"message": each.message, "hint": each.hint, "file": each.span.source.name, "line": each.span.line}
            for each in found
        ]
        kind = "ConfigLoadError" if found else type(error).__name__
        kind = "WorkflowLookupError" if found and isinstance(error.__cause__, PluginLoadError) else kind
        code = "plugin_error" if isinstance(error, PluginLoadError) else "configuration_error"
        message = found[0].message if found else str(error)
        print_json({"status": "invalid", "error": _error(code, kind, message, None, issues)})
        sys.exit(2)


def print_names(kind: str, find: Callable[[], set[str]], as_json: bool) -> None:
    with answering(as_json):
        names = sorted(find())
    if as_json:
        print_json({kind: names})
    elif names:
        click.echo("\n".join(names))


def run_and_answer(
    document: Document, as_json: bool, run: Callable[[], int], goals: bool = False, limited: bool = False
) -> int:
    """Call `run`, which gives the exit status, and print a typed workflow's result or, with `as_json`, any outcome.

    A run of some `goals` has no result of its own, and that of a `limited` one is partial.
    """
    from horus_compile.api.documents.typed_facts import first_failure, result_text
    from horus_compile.runtime.state.plan import Plan

    with answering(as_json):
        status = run()
    if status and not as_json:
        return status
    plan = Plan(document.state)
    text = None if status or goals else result_text(plan)
    if not as_json:
        click.echo(text or "", nl=False)
    elif not status:
        outcome = "partial" if goals or limited else "completed"
        print_json({"status": outcome, "workflow": plan.outline.name, "result": json.loads(text or "null")})
    else:
        failure = first_failure(plan) or {"task": None, "error": "the run was interrupted, or its engine failed"}
        task, kind = failure["task"], failure.get("type", "TaskExecutionError")
        error = _error("task_failed", kind, failure["error"], task, failure.get("issues", ()))
        print_json({"status": "failed", "workflow": plan.outline.name, "failed_task": task, "error": error})
    return status
