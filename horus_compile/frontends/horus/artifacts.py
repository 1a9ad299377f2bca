"""What all artifacts share, and the kinds that are files or folders."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args

from horus_compile import ir
from horus_compile.frontends.horus.model import FilePath, Id, Model
from horus_compile.host import contents

if TYPE_CHECKING:
    from horus_compile.host.item_listing import BaseTarget

BUILT_IN = frozenset(get_args(ir.Kind)) - {"custom", "lines"}


class BaseArtifact(Model):
    kind: str
    id: Id
    path: FilePath
    name: str = ""
    description: str = ""
    labels: dict[str, Any] = {}

    def __class_getitem__(cls, content: Any) -> Any:
        """Allows `BaseArtifact[str]`, which only documents what `read` returns."""
        return cls

    def read(self) -> Any:
        return contents.read(self.kind, self.path)

    def write(self, value: Any) -> None:
        contents.write(self.kind, self.path, value)

    def port_fields(self) -> dict[str, Any]:
        """What this kind adds to its port in the IR."""
        return {}


class FileArtifact(BaseArtifact):
    kind: Literal["file"] = "file"


class FolderArtifact(BaseArtifact):
    kind: Literal["folder"] = "folder"


class JSONArtifact(BaseArtifact):
    kind: Literal["json"] = "json"


class PickleArtifact(BaseArtifact):
    kind: Literal["pickle"] = "pickle"


class TableArtifact(BaseArtifact):
    kind: Literal["table"] = "table"
    columns: dict[str, ir.CellType] = {}

    def port_fields(self) -> dict[str, Any]:
        return {"columns": tuple(ir.Column(*column) for column in self.columns.items()) or None}


def is_custom(artifact: BaseArtifact) -> bool:
    return type(artifact) is not BaseArtifact and (artifact.kind not in BUILT_IN or hasattr(artifact, "items"))


class IterableArtifact(ABC):
    """Mixed into a subclass of BaseArtifact, it lets a map go over that kind."""

    @abstractmethod
    async def items(self, target: "BaseTarget") -> Sequence[BaseArtifact]:
        """Artifacts that exist, in an order that the same content always gives. Raises ArtifactIterationError."""
