"""The environment variables that count in a fingerprint."""

from __future__ import annotations

import os
import re

from ..disk.names import digest_of
from .sources import EXPANSION, LOOK_UP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping

CREDENTIAL = "(?i)TOKEN|KEY|SECRET|PASS"
PLACE = "|".join(
    (
        r"PATH|HOME|USER|USERNAME|LOGNAME|E?UID|HOST|HOSTNAME|PWD|OLDPWD|SHELL|SHLVL|TERM|COLUMNS|LINES|DISPLAY|_",
        r"(LD|DYLD)_LIBRARY_PATH|VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV|EXE|SHLVL)|(XDG|SSH)_\w+|(?i:(https?|no)_proxy)",
        r"(\w+_)?(TMP|TEMP)_?DIR|TMP|TEMP|(\w+_)?[A-Z]?SCRATCH(_?DIR)?",
        r"(SLURM|SLURMD|SBATCH|SRUN|PBS|LSB|LSF|SGE|_CONDOR|FLUX|OMPI|PMI|PMIX)_\w+|NSLOTS|JOB_ID|JOB_NAME",
        r"(OMP|KMP|GOMP|MKL)_\w+|\w+_THREADS|LOKY_MAX_CPU_COUNT",
        r"\w+_VISIBLE_DEVICES|CUDA_DEVICE_ORDER|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK",
        r"(HORUS|SNAKEMAKE)_\w+|MAKE(FLAGS|LEVEL|OVERRIDES|_TERM\w+)|MFLAGS|_horus\d+",  # which our own run sets
    )
)


def in_shell(text: str) -> set[str]:
    """The variables that a shell text names, with those of a short program inside it."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text) if "#" in text else text
    names = set(re.findall(EXPANSION, text) if "$" in text else ())
    if "env" in text.lower():
        names.update(re.findall(LOOK_UP, text))
    if "((" in text or "printenv" in text:
        for bare in re.findall(r"\(\(.*?\)\)|printenv(?:[ \t]+\w+)+", text):
            names.update(re.findall(r"\w+", bare))
    return names


def counts(name: str) -> bool:
    """Whether a variable looks like no credential, and does not describe the place."""
    return not re.search(CREDENTIAL, name) and not re.fullmatch(PLACE, name)


def variable_parts(
    names: Iterable[str], left_out: Collection[str], values: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """The variables' parts of a fingerprint. One that is not set has none, so a shell's own cost nothing."""
    return {
        f"variable {name}": digest_of(f"{name}={values[name]}")[:16]
        for name in sorted(name for name in names if name in values and name not in left_out)
        if counts(name)
    }


def ignored_variables(ignores: Iterable[str]) -> set[str]:
    return {pattern.strip("${}") for pattern in ignores if pattern.startswith("$")}
