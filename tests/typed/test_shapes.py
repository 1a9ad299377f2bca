"""Which shape of plan a typed workflow gets."""

import pytest


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("x: dict[str, list[Number | None]]; day: __import__('datetime').date; where: Path; key: SecretStr", None),
        ("x: 'list[Out]'; kind: __import__('typing').Literal['a']; pair: tuple[int, ...]", None),
        ("x: list[Any]", "Any"),
        ("x: dict", "a dict of anything"),
        ("x: __import__('typing').Callable[[], int]", "Callable"),
        ("x: ObjectModel[threading.Thread]", "Thread"),
        ("_x: int = PrivateAttr(0)", "private attributes"),
        ("model_config = {'extra': 'allow'}", "extra fields"),
        ("x: int = 0\ndef share(ctx): ctx.register('x', 1)", ".register("),
    ],
)
def test_the_shape_of_a_plan(typed, output, reason):
    make = "class Make(Task[EmptyConfig, Out]):\n    def run(self, input, ctx): ..."
    typed.code(f"class Out(BaseModel):\n    {output}\n{make}")
    typed.tasks("task: tasks.Make")
    workflow = typed.checked()
    assert [task.pipeline for task in workflow.tasks] == (["flow", "flow"] if reason else ["Make", "result"])
    assert [reason in note for note in workflow.notes] == ([True] if reason else [])
