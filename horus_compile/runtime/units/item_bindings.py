"""What an item's name and its columns stand for in a body."""

from __future__ import annotations

import json
import os

from ..disk import files, looks
from ..disk.failure import Failure
from ..items import values
from ..items.bindings import Binding
from ..items.cells import some, typed
from ..items.item import Item
from ..items.rows import Unknown
from .inputs import used_up
from .item_inputs import item_file
from .uses import names_itself

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from horus_compile.ir import Hole, Over

    from ..items.made import Made
    from .item_inputs import ItemInputs
    from .uses import Use

LONGEST_WORD = 1 << 17  # bytes that Linux takes in one argument


def bind_items(inputs: ItemInputs, cells: Sequence[Any], slot: str) -> dict[str, Binding]:
    bindings = {name: ItemBinding(inputs, over, slot) for name, over in inputs.overs.items()}
    for use, made, cell in zip(inputs.uses, inputs.made, cells, strict=True):
        bindings[use.item].take(use, made, cell)
    return dict(bindings)


def plain_cell(use: Use, made: Made | None, cell: Any) -> Any:
    """A value, a path or None; for a group's column, a list of them."""
    if made:
        return [slot and made.cell(slot) for slot in cell] if use.many else cell and made.cell(cell)
    return cell


def typed_cell(use: Use, made: Made | None, cell: Any) -> Any:
    plain = plain_cell(use, made, cell)
    return [typed(one, use.type) for one in plain] if use.many else typed(plain, use.type)


def csv_bytes(names: Sequence[str], rows: Iterator[Sequence[Any]]) -> bytes:
    import csv
    import io

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    writer.writerows(["" if cell is None else values.text_of(cell) for cell in row] for row in rows)
    return text.getvalue().encode(errors="surrogateescape")


class ItemBinding(Binding):
    """Its `path` is the item's own, or that of a file which `write_files` makes."""

    def __init__(self, inputs: ItemInputs, over: Over, slot: str) -> None:
        self.plan, self.task, self.over = inputs.plan, inputs.task, over
        self.stem = f"{self.plan.layout.items(self.task.id)}/{over.item}/{slot or 'all'}"
        super().__init__(f"{self.stem}.json", "json")
        self.item: Item | None = None
        self.original, self.key = "", slot  # the path of an item that the body gets under another name
        self.own: tuple[Use, Made | None, Any] | None = None  # the output that the item stands for
        self.named: dict[str, tuple[Use, Made | None, Any]] = {}  # by field
        self.row: list[tuple[Use, Made | None, Any]] = []

    def take(self, use: Use, made: Made | None, cell: Any) -> None:
        taken = use, made, cell
        for field in use.fields:
            self.named[field] = taken
        if use.in_row:
            self.row.append(taken)
            if use.many:
                self.path, self.kind = f"{self.stem}.csv", "table"
        elif use.name == "key" and not use.many:
            self.key = cell
            if self.item and self.own:
                self.item.key = cell
        elif not use.name:
            self._take_item(
                cell if not made else Item(made.path(cell), "child", None, cell.key, cell.key, slot=cell.name)
            )
            self.own = taken if made else None

    def _take_item(self, item: Item) -> None:
        over, item = self.over, item.copy()
        folder = (
            os.path.dirname(self.stem)
            if over.source == "column"
            else f"{self.plan.layout.items(self.task.id)}/{over.item}"
        )
        if item.kind == "child" and over.numbered_files and not (over.chained and item.path.endswith(f"/{item.slot}")):
            self.original, item.path = (
                item.path,
                f"{self.plan.layout.items(self.task.id)}/{os.path.basename(over.items_folder)}/{item.slot}",
            )
        elif not item.path:
            item.path = (
                self.plan.path(item_file(over, item.slot)) if over.items_folder else f"{folder}/{item.slot}.json"
            )
        self.item, self.path, self.key = item.named(over, self.task), item.path, item.key

    def _taken(self) -> list[tuple[Use, Made | None, Any]]:
        return [*self.named.values(), *self.row, *filter(None, [self.own])]

    @property
    def files(self) -> dict[int, str]:
        """The paths that its cells name, which a container must see."""
        paths = list(self.item.files.values()) if self.item else []
        for use, made, cell in self._taken():
            if use.kind != "text":
                paths += [made.path(one) if made else one for one in (cell if use.many else [cell]) if one]
        return dict(enumerate([*paths, *(self._list_file(field) for field in self._lists())]))

    def fill(self, hole: Hole) -> str | list[str] | None:
        words = self.words(hole.field)
        use = self.named[hole.field][0] if hole.field in self.named else None
        if use and use.many and isinstance(words, list):
            if not hole.alone:  # the members agree, or the map would not have been listed
                return words[0] if words else words
            if sum(map(len, words)) + 9 * len(words) > os.sysconf("SC_ARG_MAX") - LONGEST_WORD:
                raise Failure(self._too_long(use))
        return words

    def _too_long(self, use: Use) -> str:
        name = f"{self.over.item}.{use.name}"
        return f"`${{{name}}}` has more values than a command can take; `${{{name}.list}}` is a file that lists them"

    def words(self, field: str) -> str | list[str] | None:
        item = self.item
        if field not in self.named or (item and item.kind == "json"):
            if self.own and not field:
                own = plain_cell(*self.own)
                return [] if own is None else self.path if self.original else values.words_of(own)
            return item.words(field) if item else self.key if field == "key" else super().words(field)
        use, made, cell = self.named[field]
        rest = use.fields[field]
        if rest == "list":
            return self._list_file(field)
        texts = [text for one in (cell if use.many else [cell]) for text in self._texts(made, one, rest, field)]
        if rest == "commas" and len(joined := ",".join(texts)) >= LONGEST_WORD:
            raise Failure(self._too_long(use))
        return joined if rest == "commas" else texts[0] if len(texts) == 1 and not use.many else texts

    def _texts(self, made: Made | None, cell: Any, rest: str, field: str) -> list[str]:
        value = made.cell(cell) if made and cell else cell
        if value is None:
            return []
        if rest.startswith("path") and (made or isinstance(value, str)):
            return [str(Binding(self._file_of(made, cell) if made else value).words(rest))]
        if rest not in ("", "list", "commas"):
            from ..items.item import dig

            found, value = dig(value, rest)
            if not found:
                raise Failure(f"`{self.over.item}` has no field `{field}`")
        words = values.words_of(value)
        return [words] if isinstance(words, str) else words

    def _file_of(self, made: Made, slot: Any) -> str:
        """A value that lies in a record gets a file only for a body that names its path."""
        if made.port.id not in (slot.facts or {}).get("values", ()):
            return made.path(slot)
        path = f"{self.plan.layout.items(made.task.id)}/{made.port.id}/{slot.name}/{made.port.id}"
        value = made.cell(slot)
        _write(path, (values.text_of(value) if made.port.kind in values.TEXT_KINDS else json.dumps(value)).encode())
        return path

    def _lists(self) -> list[str]:
        return [field for field, (use, _, _) in self.named.items() if use.fields[field] == "list"]

    def _list_file(self, field: str) -> str:
        return f"{self.stem}.{self._lists().index(field)}.list"

    def _table(self, convert: Any) -> tuple[list[str], Iterator[Sequence[Any]]]:
        columns = [convert(*taken) for taken in self.row]
        count = len(columns[0]) if self.row[0][0].many else 1
        cells = (
            column if use.many else [column] * count for column, (use, _, _) in zip(columns, self.row, strict=True)
        )
        return [use.name for use, _, _ in self.row], zip(*cells, strict=True)

    def rows(self) -> list[dict[str, Any]]:
        """The whole row, or each member of a group."""
        names, rows = self._table(typed_cell)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def write_files(self) -> None:
        for use, made, cell in self._taken():
            if made and made.port.temp and use.part:
                for slot in cell if use.many else [cell]:
                    if slot and made.is_deleted(slot):
                        raise Failure(used_up(self.plan.shown(made.path(slot))))
        parameters = getattr(self.task.body, "parameters", None)  # of a function that takes values
        if parameters is not None and not any(each.is_path and each.name == self.over.item for each in parameters):
            return
        if self.original:
            _mirror(self.original, self.path)
        elif self.item and not self.over.items_folder and self.path.startswith(self.plan.layout.all_items):
            if any(map(names_itself, self.over.columns)) and (
                self.item.kind != "scalar" or any(self.over.columns) or self.task.body.kind == "call"
            ):
                _write(self.path, self.item.text().encode())
        elif self.row and not self.item:
            _write(
                self.path,
                csv_bytes(*self._table(plain_cell)) if self.kind == "table" else json.dumps(self.rows()[0]).encode(),
            )
        for field in self._lists():
            _, made, cells = self.named[field]
            texts = [text for cell in cells for text in self._texts(made, cell, "list", field)]
            if any("\n" in text for text in texts):
                raise Failure(f"a value of `${{{self.over.item}.{field}}}` holds a line break")
            _write(self._list_file(field), os.fsencode("".join(text + "\n" for text in texts)))

    def facts(self) -> dict[str, Any]:
        if self.own and self.own[1] and self.own[1].holds_value:
            return {"path": self.path, "kind": self.own[1].port.kind, "value": plain_cell(*self.own), "key": self.key}
        if self.item:
            return self.item.facts()
        rows = self.rows() if self.row else [None]
        return {
            "path": self.path,
            "kind": "json" if self.kind == "json" else "file",
            "value": rows if self.kind == "table" else rows[0],
            "key": self.key,
        }

    def typed(self, field: str) -> tuple[Any, Any]:
        """For a function that takes values: a field's value, and the kind of what it is the path of, if it is one.

        A group's members come as a header and rows, which take far less memory than dicts.
        """
        if field in self.named or (self.own and not field):
            use, made, cell = self.named.get(field) or self.own  # type: ignore[misc]
            return typed_cell(use, made, cell), _kind(use, made)
        if field == "key":
            return self.key, ""
        if self.item and (self.item.kind != "row" or field):
            if self.item.kind == "child":
                return (self.path, self.item.words("kind")) if not field else (self.item.words(field), "")
            return (json.loads(self.item.text()) if not field else self.item.cells.get(field)), ""
        kinds = {use.name: kind for use, made, _ in self.row if (kind := _kind(use, made))}
        if self.kind != "table":
            return self.rows()[0], kinds
        names, rows = self._table(typed_cell)
        return [names, *rows], kinds


def _kind(use: Use, made: Made | None) -> str:
    if made:
        return "" if made.holds_value else made.port.kind
    return "" if use.kind != "path" else "folder" if use.type == "folder" else "file"


def _write(path: str, data: bytes) -> None:
    if files.read(path) != data:
        files.replace(path, data)


def _mirror(original: str, path: str) -> None:
    """A copy that takes no room, where the disk allows."""
    import shutil

    def link(source: str, target: str) -> None:
        try:
            os.link(os.path.realpath(source), target)
        except OSError:
            shutil.copy2(source, target)

    files.remove(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    shutil.copytree(original, path, symlinks=False, copy_function=link) if looks.isdir(original) else link(
        original, path
    )


def check_agreement(inputs: ItemInputs, cells: Sequence[Any], holes: Sequence[Hole], key: str) -> None:
    """Where a body has room for one value only, the members of a group must agree on it."""
    for use, made, cell in zip(inputs.uses, inputs.made, cells, strict=True):
        if use.many and any(
            h.name == use.item and not h.alone and use.fields.get(h.field, "list") not in ("list", "commas")
            for h in holes
        ):
            try:
                texts = {} if cell is Unknown else dict.fromkeys(map(values.text_of, plain_cell(use, made, cell)))
            except Unknown:
                continue
            if len(texts) > 1:
                members = f"the members of the group `{key}`" if key else "its rows"
                hint = "as a word by itself it is one word for each, and `.list` and `.commas` may stand anywhere"
                raise Failure(f"one `{use.item}.{use.name}` is needed, and {members} have {some(list(texts))}; {hint}")
