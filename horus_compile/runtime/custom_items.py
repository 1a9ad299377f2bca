"""The items of a user's own kind of collection."""

from __future__ import annotations

from .failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Over, Port

    from .items import Item
    from .plan import Plan


def custom_items(plan: Plan, over: Over, port: Port, path: str) -> list[Item]:
    raise Failure("custom collections are not supported yet")
