"""What all IR nodes share: being frozen, places that ride along unseen, and their form as plain data."""

from __future__ import annotations

from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, dataclass_transform

from horus_compile.diagnostics import NOWHERE, Span


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Node:
    """Makes each subclass a frozen dataclass.

    They all share these methods. `@dataclass` would compile six for each class, which costs every start 20 ms.
    """

    if not TYPE_CHECKING:

        def __init_subclass__(cls):
            cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would take long to make one up
            own = fields(dataclass(cls, init=False, repr=False, eq=False))
            cls._defaults = {entry.name: entry.default for entry in own if entry.default is not MISSING}
            cls._positional = [entry.name for entry in own if not entry.kw_only]
            cls._shown = [entry.name for entry in own if entry.repr]
            cls._compared = attrgetter(*(entry.name for entry in own if entry.compare))

        def __init__(self, *values, **named):
            state = self._defaults | named
            state.update(zip(self._positional, values))  # noqa: B905
            if len(state) != len(self.__dataclass_fields__) or len(values) > len(self._positional):
                raise TypeError(f"{type(self).__name__} takes {', '.join(self.__dataclass_fields__)}")
            _set_state(self, state)

        def __eq__(self, other):
            return self._compared(self) == self._compared(other) if type(other) is type(self) else NotImplemented

        def __hash__(self):
            return hash(self._compared(self))

        def __repr__(self):
            return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._shown)})"

        def __setattr__(self, name, value=None):
            raise FrozenInstanceError(f"cannot change the field {name!r}")

        __delattr__ = __setattr__


_set_state = vars(Node)["__dict__"].__set__


def place() -> Span:
    """A span field. It takes no part in equality, fingerprints or plans."""
    return field(default=NOWHERE, compare=False, repr=False, kw_only=True)


if TYPE_CHECKING:
    from dataclasses import replace as replace
else:

    def replace(node, /, **changes):
        """`dataclasses.replace` in a tenth of the time. Passes spend much of theirs here."""
        changed = object.__new__(node.__class__)
        _set_state(changed, node.__dict__ | changes)
        return changed


def as_data(node: Any) -> Any:
    """A node as JSON data, without the fields that it hides from its `repr`: places and secrets."""
    if isinstance(node, Node):
        return {name: as_data(getattr(node, name)) for name in node._shown}  # type: ignore[attr-defined]
    return node if node is None or isinstance(node, str | int | float) else [as_data(element) for element in node]
