"""How tasks share an engine's jobs, since starting Python takes longer than a small body.

A relay is tasks that can only run one after another. A team is relays that wait for the same tasks, and for which
the same tasks wait; `-j` jobs claim them one by one. Neither adds to what any task waits for.
"""

from __future__ import annotations

import json

from ..disk import files
from ..state.queue import claim_numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

    from horus_compile.ir import Task

    from ..state.run import Run

    Relay = list[Task]
    Team = list[Relay]

FEW_RELAYS = 8  # up to so many keep their own jobs, so that the engine's messages name the right one


def teams_of(tasks: list[Task], jobs: int, apart: Container[str] = ()) -> list[Team]:
    """`tasks` are in running order. A map can only start a relay, with its gather step. Those `apart` share nothing."""
    local = {task.id for task in tasks if not (task.slurm or task.body.kind == "typed" or task.id in apart)}
    waits: dict[str, list[str]] = {}
    followers: dict[str, list[str]] = {}
    for task in tasks:
        waits[task.id] = sorted({link.task for link in task.links if link.task and link.task in waits})
        followers[task.id] = []
        for before in waits[task.id]:
            followers[before].append(task.id)

    by_last: dict[str, Relay] = {}
    for task in tasks:
        before = waits[task.id][0] if len(waits[task.id]) == 1 else ""
        joins = not task.map and {task.id, before} <= local and len(followers[before]) == 1
        by_last[task.id] = by_last.pop(before) if joins else []
        by_last[task.id].append(task)

    alike: dict[object, Team] = {}
    for last, relay in by_last.items():
        first = relay[0]
        alone = first.map or first.id not in local
        alike.setdefault(last if alone else (tuple(waits[first.id]), tuple(followers[last])), []).append(relay)
    teams: list[Team] = []
    for team in alike.values():
        teams += [team] if len(team) > max(jobs, FEW_RELAYS) else [[relay] for relay in team]
    return teams


def publish_team(run: Run, team: Team) -> str:
    """Returns the name that its jobs ask for."""
    name = team[0][0].file
    files.replace(f"{run.layout.queues}/{name}.team", json.dumps([[t.file for t in relay] for relay in team]).encode())
    return name


def claim_relays(run: Run, name: str) -> Iterator[list[str]]:
    """The tasks' files, for each relay that no other job of the team has taken."""
    team = json.loads(files.read(f"{run.layout.queues}/{name}.team") or b"")
    return (team[number] for number in claim_numbers(f"{run.layout.queues}/{name}.team-claims", len(team)))
