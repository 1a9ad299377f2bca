"""Surfaces are grids of depths in metres. They live in a database, and tasks pass handles to them."""

import sqlite3
from itertools import pairwise
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from horus_compile import EmptyConfig, ExecutionContext, ObjectModel, Task

METRES = {"m": 1, "ft": 0.3048}
THICKNESS = "select avg(b.depth - a.depth) from depths a join depths b using (cell) where a.surface=? and b.surface=?"


class Database(ObjectModel[sqlite3.Connection]):
    pass


class Surface(BaseModel):
    database: Database
    name: str


class Thicknesses(BaseModel):
    layers: dict[str, float]


class Connect(Task[EmptyConfig, Database]):
    def run(self, input: EmptyConfig, ctx: ExecutionContext) -> Database:
        connection = sqlite3.connect(":memory:")
        connection.execute("create table depths (surface, cell, depth)")
        return Database(value=connection)


class SurfaceFile(BaseModel):
    database: Database
    surface_name: str
    path: Path


class LoadSurface(Task[SurfaceFile, Surface]):
    def run(self, input: SurfaceFile, ctx: ExecutionContext) -> Surface:
        rows = [(input.surface_name, cell, float(depth)) for cell, depth in enumerate(input.path.read_text().split())]
        input.database.value.executemany("insert into depths values (?, ?, ?)", rows)
        ctx.logger.info("loaded %d cells of %s", len(rows), input.surface_name)
        return Surface(database=input.database, name=input.surface_name)


class Surfaces(BaseModel):
    surfaces: dict[str, Surface]


class MeasureLayers(Task[Surfaces, Thicknesses]):
    def run(self, input: Surfaces, ctx: ExecutionContext) -> Thicknesses:
        layers = {}
        for upper, lower in pairwise(input.surfaces.values()):
            query = upper.database.value.execute(THICKNESS, (upper.name, lower.name))
            layers[f"{upper.name} to {lower.name}"] = query.fetchone()[0]
        return Thicknesses(layers=layers)


class InUnit(Thicknesses):
    unit: Literal["m", "ft"]


class Convert(Task[InUnit, InUnit]):
    def run(self, input: InUnit, ctx: ExecutionContext) -> InUnit:
        layers = {name: round(metres / METRES[input.unit], 1) for name, metres in input.layers.items()}
        return InUnit(layers=layers, unit=input.unit)
