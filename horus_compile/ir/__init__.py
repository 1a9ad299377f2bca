"""The workflow as frozen data that knows no syntax and no engine.

A checked task is written into the plan field by field, and the runtime reads it back under the same names.
So nodes hold plain values only, and have no methods.
"""

from horus_compile.ir.bodies import Body, Call, Code, Command, Hole, Parameter, Script, Text, TypedNode
from horus_compile.ir.placement import Container, Environment, Executor, Resources, Secret, Slurm
from horus_compile.ir.ports import VALUE_KINDS, CellType, Column, Kind, Limits, Plugin, Port, Scalar, Value, fits
from horus_compile.ir.workflow import (
    Clause,
    Condition,
    Dialect,
    Edge,
    Link,
    Loop,
    Map,
    Operator,
    Over,
    SubWorkflow,
    Task,
    Workflow,
    overs_of,
)
