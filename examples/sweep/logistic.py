"""The Lyapunov exponent of x -> rate * x * (1 - x). Above zero, the orbit is chaotic."""

from math import log

from pydantic import BaseModel, Field

from horus_compile import ExecutionContext, Task


class Point(BaseModel):
    label: str
    rate: float = Field(gt=0, le=4)
    start: float = Field(0.1, gt=0, lt=1)
    steps: int = Field(gt=0)


class Exponent(BaseModel):
    value: float


class Measure(Task[Point, Exponent]):
    timeout_seconds = 600

    def run(self, input: Point, ctx: ExecutionContext) -> Exponent:
        rate, x, total = input.rate, input.start, 0.0
        for _ in range(input.steps):
            x = rate * x * (1 - x)
            total += log(abs(rate * (1 - 2 * x)) or 1e-300)
        return Exponent(value=total / input.steps)


class Summarise(Task):
    class Inputs(BaseModel):
        exponents: dict[str, Exponent]

    class Outputs(BaseModel):
        chaotic: list[str]

    def run(self, input: Inputs, ctx: ExecutionContext) -> Outputs:
        return self.Outputs(chaotic=[label for label, exponent in input.exponents.items() if exponent.value > 0])
