"""The values of secret fields stay out of all that is shown."""

import json

import pytest


def test_a_refusal_does_not_show_a_secret(typed):
    typed.code("""
        class Login(Number):
            password: SecretStr

        class Enter(Task[Login, Number]):
            def run(self, input, ctx): ...
    """)
    typed.tasks("task: tasks.Enter")
    typed.write({"input.yaml": "Enter: {password: hunter2, n: few}"})
    refusal = typed.refusal()
    assert "n: few" in refusal
    assert "hunter2" not in refusal


LOGIN = """
    from pydantic import model_validator

    class Login(Number):
        password: SecretStr

        @model_validator(mode="after")
        def refuse(self):
            raise ValueError("no such {user}")

    class Enter(Task[Login, Number]):
        def run(self, input, ctx): ...
"""


@pytest.mark.parametrize("entry", ["task: tasks.Enter", "workflow: inner.yaml, workflow_input: values.yaml"])
def test_an_input_that_fails_to_validate_is_not_quoted(typed, entry):
    typed.code(LOGIN)
    values = "Enter: {n: 1, password: hunter2}"
    typed.write({"inner.yaml": "workflow: {name: inner, tasks: [{task: tasks.Enter}]}", "values.yaml": values})
    typed.write({"input.yaml": "" if "inner" in entry else values})
    typed.tasks(entry, runner={"hooks": [{"hook": "taskmaestro.hooks.LoggingHook"}]})
    output = typed.run(fails=True).output
    assert ("no such {user}" in output, "hunter2" in output) == (True, False)
    stored = [path for path in typed.folder.glob(".horus/**/*") if path.is_file() and "typed" not in path.parts]
    assert [path for path in stored if b"hunter2" in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("x: SecretStr = Field(validation_alias='key')", "hunter2"),
        ("key: RootModel[list[SecretStr]]", ["hunter2"]),
        ("key: __import__('dataclasses').make_dataclass('Pair', [('word', SecretStr)])", {"word": "hunter2"}),
        ("key: __import__('typing_extensions').TypedDict('Pair', {'word': SecretStr})", {"word": "hunter2"}),
    ],
)
def test_a_secret_is_known_however_its_field_is_reached(typed, field, value):
    typed.code(f"class In(Number):\n    {field}\nclass Take(Task[In, Number]):\n    def run(self, input, ctx): ...")
    typed.tasks("task: tasks.Take")
    typed.write({"input.yaml": json.dumps({"Take": {"key": value, "n": "few"}})})
    refusal = typed.refusal()
    assert ("few" in refusal, "hunter2" in refusal) == (True, False)


def test_a_failed_map_leaves_its_items_values_only_in_private_files(typed):
    typed.code("""
        class Login(BaseModel):
            key: str
            password: SecretStr

        class Enter(Task[Login, Number]):
            def run(self, input, ctx): ...
    """)
    typed.tasks("task: tasks.Enter, map: {over: users, key_as: key, value_as: password}")
    typed.inputs(Enter={"users": {"me": "hunter2"}})
    typed.run(fails=True)
    readable = [path for path in typed.folder.glob(".horus/**/*") if path.is_file() and path.stat().st_mode & 0o044]
    assert [path for path in readable if b"hunter2" in path.read_bytes()] == []
