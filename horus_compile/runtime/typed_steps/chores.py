"""What a run's leader does for a typed workflow, before any job starts."""

from __future__ import annotations

from ..code.interpreters import body_python
from ..state.records import Records
from .others import lenders, take_over
from .pipeline import TypedPipeline
from .records import own_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.plan import Plan
    from ..state.run import Run


def _result_records(plan: Plan) -> Records:
    return Records(plan.layout.units(plan.outline.result or ""))


def _is_of_format_1(records: Records) -> bool:
    return any("format" in record for record in records.each())


def has_typed_chores(plan: Plan) -> bool:
    return bool(lenders(plan)) or _is_of_format_1(_result_records(plan))


def begin_typed(run: Run, has_work: bool) -> None:
    plan = run.plan
    take_over(plan)
    _upgrade(run)
    if has_work:  # a run that fails or is killed must leave no result
        TypedPipeline(plan, plan.task(plan.outline.result or ""), run.choices).result.clear(run)


def _upgrade(run: Run) -> None:
    """Only the user's Python can tell which paths the records of format 1 hold. If it fails, they stay as they are."""
    plan, result = run.plan, _result_records(run.plan)
    if (last := result.load().get("")) and "format" not in last:
        return
    own = {name: own_records(plan.layout.units(name), bool(plan.task(name).map)) for name in plan.own_tasks}
    if old := [name for name, records in own.items() if _is_of_format_1(records)]:
        import subprocess

        from ..bodies.command import HOST

        command = [body_python(plan), *HOST, "upgrade", plan.state, *(task.file for task in plan.rules_of(old))]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if last:
        del last["format"]
        result.settle({"": last})
