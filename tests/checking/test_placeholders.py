"""Any text reaches a body as that text, whatever quoting surrounds its placeholder."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from horus_compile import ir
from horus_compile.passes import run_passes
from horus_compile.runtime.bodies.command import CommandLine
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.items.bindings import Binding
from horus_compile.runtime.state.plan import Plan

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=25)
AWKWARD = st.lists(
    st.sampled_from([*"'\"\\$`{}()*?#;&|<>~! \t\né%", "$(echo x)", "${v}", "EOF", "\nEOF\n", "-n", "\\n"]) | st.text(),
    max_size=6,
).map(lambda pieces: "".join(pieces).replace("\0", ""))

# Each prints the value between angle brackets.
SHELL_CONTEXTS = [
    "printf '<%s>' $v",
    'printf %s "<$v>"',
    "printf %s '<${v}>'",
    "printf %s \\<$v'>'",
    'printf %s "$(printf "<%s>" $v)"',
    "printf %s \"$(printf %s '<$v>')\"",
    "printf %s \"`printf '<%s>' $v`\"",
    "# it's a comment, with $v\nprintf '<%s>' $v # and \"another",
    "x=$v; printf '<%s>' \"$x\"",
    "printf '<%s>' \"${unset_name:-$v}\"",
    'x=$(cat <<EOF\n<$v>\nEOF\n); printf %s "$x"',
    "x=$(cat <<'EOF'\n<$v>\nEOF\n); printf %s \"$x\"",
    ": <<-A <<'B'\n\tit's\n\tA\n\"\nB\nprintf '<%s>' $v",
    "printf %s \"$(case a in a) printf '<%s>' $v;; esac)\"",
    "f() { printf '<%s>' $v; }; : $((1 << 2)); f other",
]
PYTHON_CONTEXTS = ['"<$v>"', "'<$v>'", '"""<$v>"""', "r'<$v>'", 'f"{chr(60)}$v>"', "b'<$v>'.decode()", "'<$v>' # '$v"]


def parsed(body, shell="sh", kind="string"):
    task = ir.Task("t", body, (ir.Port("v", kind, "v"),), dialect=ir.Dialect(shell=shell))
    workflow, problems = run_passes(ir.Workflow("w", (task,)))
    return workflow.tasks[0], problems


def output(text, value, shell="sh", body=ir.Command, scratch="."):
    task, problems = parsed(body(ir.Text(text)), shell)
    assert not problems
    arguments = CommandLine(Plan(".horus/w"), task, {"v": Binding("/a/b.c.txt", value=value)}, "", scratch).arguments()
    arguments[0] = sys.executable if body is ir.Code else arguments[0]
    return subprocess.run(arguments, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("shell", ["sh", "bash"])
@given(value=AWKWARD)
@SEEDED
@pytest.mark.slow
def test_shell_text_stays_text(shell, value):
    assert output("\n".join(SHELL_CONTEXTS), value, shell) == f"<{value}>" * len(SHELL_CONTEXTS)


@given(value=AWKWARD)
@SEEDED
def test_python_strings_stay_text(value):
    code = "import sys\nput = lambda text: sys.stdout.buffer.write(text.encode())\n"
    code += "".join(f"put({context}\n)\n" for context in PYTHON_CONTEXTS)
    assert output(code, value, body=ir.Code) == f"<{value}>" * len(PYTHON_CONTEXTS)


@pytest.mark.parametrize(
    ("text", "value", "shell", "printed"),
    [
        ("printf '<%s>' $v", ["a b", 3, ""], "sh", "<a b><3><>"),
        ('printf "<%s>" "$v"', ["a b", 3], "sh", "<a b 3>"),
        ("set -- $v; printf $$#", [], "sh", "0"),
        ("printf %s $v", False, "sh", "false"),
        ("printf %s $(( $v * 2 ))", 21, "sh", "42"),
        ("x=a; printf %s $x$v", 5, "sh", "a5"),
        ("printf %s {1..$v}", 3, "bash", "123"),
        ("printf %s $'\\t$v\\t'", "a'b", "bash", "\ta'b\t"),
        ("f() { printf %s $v; }; export -f f; bash -c f", "a b", "bash", "a b"),
        ("printf %s \"$$$v\" '$$v' '${v.nothing}' '$vv'", "x", "sh", "$x$v${v.nothing}$vv"),
        ("cat <<'E'\n$HOME `a` \\ $v\nE", "x", "sh", "$HOME `a` \\ x\n"),
        (
            "printf '%s ' ${v.path.stem} ${v.path.suffix} ${v.path.parent} $v.bak",
            None,
            "sh",
            "b.c .txt /a /a/b.c.txt.bak ",
        ),
    ],
)
def test_forms(text, value, shell, printed):
    assert output(text, value, shell) == printed


def test_a_value_longer_than_any_argument(tmp_path):
    assert output("printf %s $v | wc -c", "é" * 200_000, scratch=str(tmp_path)).strip() == "400000"


def test_arithmetic_takes_numbers_only():
    with pytest.raises(Failure, match="used as a number"):
        output("echo $(( $v ))", "a[$(echo x)]", "bash")


@given(
    pieces=st.lists(
        st.sampled_from([*"'\"\\$`(){}#\n <>-.;", "$v", "${v.path}", "<<E", "<<'E'", "\nE\n", "case ", "$((", "f'"])
    ),
    shell=st.sampled_from(["sh", "bash"]),
    body=st.sampled_from([ir.Command, ir.Code]),
)
@settings(SEEDED, max_examples=1000)
@pytest.mark.slow
def test_no_body_breaks_the_expander(pieces, shell, body):
    task, problems = parsed(body(ir.Text("".join(pieces))), shell)
    assert not problems
    assert all("\0" not in part for part in task.body.text.parts if isinstance(part, str))
