"""Container images: having one at hand, and telling it from another of the same name."""

from __future__ import annotations

import os
import re
from functools import cache

from ..disk import files
from ..disk.failure import Failure, printable
from ..disk.fences import Fence
from ..disk.names import digest_of
from .programs import Builder, MissingProgram, ask, find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.ir import Container

    from ..disk.stats import Stats
    from ..state.plan import Plan
    from ..state.run import Run


def image_version(plan: Plan, spec: Container, seen: Stats | None) -> str:
    """The part of a fingerprint that an image's name does not tell."""
    if spec.kind == "docker" and not spec.dockerfile:
        # An image that was pruned, or lies only on other machines, is still the one that made the results.
        return _image_id(plan, spec.program, spec.image) or os.fsdecode(
            files.read(plan.layout.image_id(spec.image)) or b""
        )
    names = [spec.image] if spec.kind == "apptainer" else list(_built_from(plan, spec))
    skip = _made_later(plan, spec) if spec.build_context else ()
    present = [name for name in names if os.path.exists(plan.path(name)) and plan.path(name) not in skip]
    digests = [plan.digests(name).load().content(plan.path(name), Fence(skip), seen) for name in present]
    return digest_of(repr([present, digests]))


def _built_from(plan: Plan, spec: Container) -> Iterator[str]:
    """The Dockerfile and what it copies. Its context is often the whole project."""
    from glob import glob

    text = spec.dockerfile or ""
    if written := _dockerfile_path(spec):
        yield written
        text = (files.read(plan.path(written)) or b"").decode("utf-8-sig", "replace")
    if not spec.build_context:
        return
    if "--mount=" in text:
        yield spec.build_context
    for line in re.findall(r"(?im)^\s*(?:COPY|ADD)\s+(?!--from=)(.*)", re.sub(r"\\\s*\n", " ", text)):
        words = re.findall(r'"([^"]*)"', line) if line.rstrip().endswith("]") else line.replace('"', "").split()
        for source in words[:-1]:
            pattern = "." if "$" in source else source.lstrip("/") or "."
            found = glob(pattern, root_dir=plan.path(spec.build_context), recursive=True, include_hidden=True)
            yield from (os.path.normpath(f"{spec.build_context}/{name}") for name in sorted(found))


def _made_later(plan: Plan, spec: Container) -> set[str]:
    """The outputs of this and later tasks.

    Were these to count, an image that copies the whole project would be outdated by its own results.
    """

    first = next(name for name in plan.outline.tasks if plan.task(name).executor == spec)
    earlier = set(plan.needed([first])) - {first}
    later = [plan.task(name) for name in plan.outline.tasks if name not in earlier]
    return {plan.path(".git"), *(plan.path(port.path) for other in later for port in other.outputs)}


def _dockerfile_path(spec: Container) -> str | None:
    """None if the document holds the text itself."""
    return None if re.search(r"(?im)^\s*FROM\s", spec.dockerfile or "") else spec.dockerfile


@cache
def _image_id(plan: Plan, program: str | None, image: str) -> str:
    if "@sha256:" in image:
        return "pinned"
    try:
        answer = ask([find_program(plan, "docker", program), "image", "inspect", "--format", "{{.Id}}", image])
    except MissingProgram:
        return ""
    found = re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})\s*", answer.stdout)
    return found[1] if found else ""


def docker_image(run: Run, spec: Container, program: str, variables: Mapping[str, str]) -> str:
    """Fetched before any fingerprint is taken, since its id is part of that."""
    plan = run.plan
    name = "image-" + digest_of(repr([spec.image, spec.dockerfile, spec.build_context]))[:12]
    builder = Builder(run, f"the image {spec.image}", name, variables)
    done = f"{run.layout.builds}/{name}-{files.HOST}"
    if spec.dockerfile:
        with builder.turn(name):
            if not os.path.exists(done):
                builder.build([_build_command(plan, spec, program, done)])
                os.close(files.append_to(done))
        return os.fsdecode(files.read(done) or b"").strip() or spec.image
    if not _image_id(plan, spec.program, spec.image):
        with builder.turn(f"{name}-{files.HOST}"):
            if not os.path.exists(done):
                run.say(printable(f"pulling the image {spec.image}"))
                ask([program, "pull", spec.image])  # if this fails, `run` does too, and says why
                files.replace(done, b"")
        _image_id.cache_clear()
    known = _image_id(plan, spec.program, spec.image).encode()
    if known and files.read(plan.layout.image_id(spec.image)) != known:
        files.replace(plan.layout.image_id(spec.image), known)
    return spec.image


def _build_command(plan: Plan, spec: Container, program: str, id_file: str) -> list[str]:
    empty = f"{id_file}.context"
    os.makedirs(empty, exist_ok=True)
    written = _dockerfile_path(spec)
    dockerfile = plan.path(written) if written else f"{empty}/Dockerfile"
    if not written:
        files.replace(dockerfile, str(spec.dockerfile).encode())
    elif not os.path.isfile(dockerfile):
        raise Failure(f"its dockerfile {written} does not exist")
    context = plan.path(spec.build_context) if spec.build_context else empty
    return [program, "build", "-t", spec.image, f"--iidfile={id_file}", "-f", dockerfile, context]
