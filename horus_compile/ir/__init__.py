"""The workflow as frozen data that knows no syntax and no engine.

A checked task is written into the plan field by field, and the runtime reads it back under the same names.
So nodes hold plain values only, and have no methods.
"""

from horus_compile.ir.bodies import Body, Call, Code, Command, Hole, Parameter, Script, Text, TypedNode
from horus_compile.ir.placement import Container, Environment, Executor, Resources, Secret, Slurm
from horus_compile.ir.ports import VALUE_KINDS, Column, Kind, Limits, Plugin, Port, Scalar, Value, fits
from horus_compile.ir.workflow import (
    Clause,
    Condition,
    Dialect,
    Edge,
    Link,
    Loop,
    Map,
    Over,
    SubWorkflow,
    Task,
    Workflow,
    overs_of,
)

__all__ = [
    "VALUE_KINDS",
    "Body",
    "Call",
    "Clause",
    "Code",
    "Column",
    "Command",
    "Condition",
    "Container",
    "Dialect",
    "Edge",
    "Environment",
    "Executor",
    "Hole",
    "Kind",
    "Limits",
    "Link",
    "Loop",
    "Map",
    "Over",
    "Parameter",
    "Plugin",
    "Port",
    "Resources",
    "Scalar",
    "Script",
    "Secret",
    "Slurm",
    "SubWorkflow",
    "Task",
    "Text",
    "TypedNode",
    "Value",
    "Workflow",
    "fits",
    "overs_of",
]
