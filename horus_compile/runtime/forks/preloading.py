"""Importing a body's libraries ahead of it, as far as that cannot change what it does.

The project's modules are read in the order in which they would run, and none is run. Reading stops at the first
statement that could affect a later import, such as one that sets a variable or `sys.path`.
"""

from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Calls that often stand between imports, and change nothing.
HARMLESS = {
    "getLogger", "Path", "resolve", "absolute", "abspath", "realpath", "dirname", "basename", "join", "get", "getenv",
    "compile", "TypeVar", "NewType", "namedtuple", "int", "float", "str", "bool", "len", "range", "list", "tuple",
    "dict", "set", "frozenset", "Field", "field",
}  # fmt: skip
# The calls and decorators whose results are the same for every item, whatever its folder and its variables.
CONSTANT = HARMLESS - {"resolve", "absolute", "abspath", "realpath", "get", "getenv"} | {
    "ConfigDict", "PrivateAttr", "field_validator", "model_validator", "field_serializer", "computed_field",
    "dataclass", "property", "classmethod", "staticmethod", "cached_property", "cache", "lru_cache", "auto",
}  # fmt: skip
# Names by which a definition reads its surroundings, or runs the project's code.
ACTIVE = {
    "environ", "environb", "argv", "metaclass", "__init_subclass__", "__set_name__", "__class_getitem__",
    "__pydantic_init_subclass__", "__get_pydantic_core_schema__",
}  # fmt: skip
IMPORTS = ast.Import, ast.ImportFrom
FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
DEFINITIONS = *FUNCTIONS, ast.ClassDef


def is_own(path: str) -> bool:
    """Whether a file is the user's own, rather than part of Python or of an installed library."""
    installed = "/site-packages/" in path or "/dist-packages/" in path
    return not installed and not path.startswith(os.path.dirname(os.__file__) + "/")


def own_spec(name: str) -> ModuleSpec | None:
    """The spec of one of the project's modules, found without running its packages."""
    parent, _, last = name.rpartition(".")
    if parent:
        folders = getattr(own_spec(parent), "submodule_search_locations", None)
        return PathFinder.find_spec(last, list(folders)) if folders else None
    spec = None if name in sys.modules or name == "horus_compile" else find_spec(name)
    places = spec and (spec.submodule_search_locations or [spec.origin or ""] * spec.has_location)
    return spec if places and any(place and is_own(place) for place in places) else None


class Preloader:
    """Reads a body's statements, and imports their libraries. Each private method returns whether it may read on."""

    def __init__(self) -> None:
        self.read: dict[str, dict[str, list[ast.stmt]]] = {}  # each module's functions
        self.files: list[str] = []
        self.only_definitions = True  # running the modules that it has read would give every item the same

    def program(self, source: str | bytes) -> None:
        self._statements(ast.parse(source).body, "__main__", "")

    def function(self, module: str, name: str) -> None:
        """Reads a module, and then the imports with which one of its functions begins."""
        if not self._import(module):
            self.only_definitions = False
        else:
            self._statements(self.read.get(module, {}).get(name, []), module, module.rpartition(".")[0])

    def _import(self, name: str, members: tuple[str, ...] = ()) -> bool:
        if not own_spec(first := name.partition(".")[0]):
            if first not in sys.modules and not find_spec(first):
                return False  # what it does without that library is for the body to find out
            __import__(name, fromlist=members)
            return True
        steps = name.split(".")
        names = [".".join(steps[: count + 1]) for count in range(len(steps))]
        return all(map(self._module, [*names, *(f"{name}.{member}" for member in members)]))

    def _module(self, name: str) -> bool:
        if name in self.read or not (spec := own_spec(name)) or not spec.has_location or not spec.origin:
            return True
        self.read[name] = {}
        if not spec.origin.endswith(".py"):
            return False
        self.files.append(spec.origin)
        with open(spec.origin, "rb") as file:
            body = ast.parse(file.read()).body
        self.only_definitions &= all(map(_is_constant, body))
        return self._statements(body, name, name if spec.submodule_search_locations else name.rpartition(".")[0])

    def _statements(self, body: list[ast.stmt], module: str, package: str) -> bool:
        return all(self._statement(node, module, package) for node in body)

    def _statement(self, node: ast.stmt, module: str, package: str) -> bool:
        functions = self.read.setdefault(module, {})
        if isinstance(node, ast.Import):
            return all(self._import(alias.name) for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            name = resolve_name("." * node.level + (node.module or ""), package)
            return self._import(name, tuple(alias.name for alias in node.names))
        if isinstance(node, ast.FunctionDef):
            functions[node.name] = node.body
        if isinstance(node, ast.Try):
            return self._statements([*node.body, *node.orelse, *node.finalbody], module, package)
        if isinstance(node, ast.If):
            if _is_main_guard(node):
                return self._statements(node.body if module == "__main__" else node.orelse, module, package)
            if _last_name(node.test) == "TYPE_CHECKING":
                return self._statements(node.orelse, module, package)
        if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call) and not call.args + call.keywords:
            if body := functions.pop(getattr(call.func, "id", ""), None):  # such as `main()`
                self._statements(body, module, package)
            return False
        return not any(map(_has_effect, _running_now(node)))


def _running_now(node: ast.AST) -> Iterator[ast.AST]:
    """A statement and all in it, but for the definitions, which are taken to define and nothing else."""
    if not isinstance(node, DEFINITIONS):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _running_now(child)


def _last_name(node: ast.AST) -> str:
    """Of a name, an attribute, a call, a keyword or a definition."""
    node = node.func if isinstance(node, ast.Call) else node
    return next(filter(None, (getattr(node, field, "") for field in ("attr", "id", "arg", "name"))), "")


def _is_constant(node: ast.AST) -> bool:
    """Whether a part of a module only defines things, also in its classes, decorators and default values."""
    if isinstance(node, ast.If) and _is_main_guard(node):
        return all(map(_is_constant, node.orelse))
    called = [node] if isinstance(node, ast.Call) else getattr(node, "decorator_list", [])
    if _last_name(node) in ACTIVE or any(_last_name(each) not in CONSTANT for each in called):
        return False
    if isinstance(node, DEFINITIONS) and node.name in CONSTANT:  # so a call of that name is the project's own code
        return False
    if isinstance(node, ast.ClassDef) and any(isinstance(each, IMPORTS) for each in node.body):
        return False
    later = node.body if isinstance(node, FUNCTIONS) else [node.body] if isinstance(node, ast.Lambda) else []
    return all(_is_constant(child) for child in ast.iter_child_nodes(node) if child not in later)


def _is_main_guard(node: ast.If) -> bool:
    test = ast.dump(node.test)
    return "'__name__'" in test and "[Eq()]" in test and "'__main__'" in test


def _has_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return _last_name(node) not in HARMLESS
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, (*IMPORTS, ast.AugAssign, ast.Raise))
