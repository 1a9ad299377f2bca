"""Lists a custom collection for a job: `python -m ...item_listing CLASS FIELDS ID PATH`, in the document's folder."""

from __future__ import annotations

import json
import os
import sys

from horus_compile.frontends.horus.artifacts import BaseArtifact
from horus_compile.frontends.horus.iterable import ArtifactIterationError, BaseTarget
from horus_compile.host.job_code import custom_artifact, settled


def main(ref: str, fields: str, artifact_id: str, path: str) -> None:
    """Prints each item's kind and path as JSON. What the user's code prints goes to standard error."""
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        try:
            items = list(settled(custom_artifact(ref, fields, os.getcwd(), artifact_id, path).items(BaseTarget())))
        except ArtifactIterationError as error:
            sys.exit(str(error))
        if others := [item for item in items if not isinstance(item, BaseArtifact)]:
            sys.exit(f"`items` must return artifacts, and gave a {type(others[0]).__name__}")
        json.dump([(item.kind, os.path.abspath(item.path)) for item in items], answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
