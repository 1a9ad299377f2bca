"""These tests fail, and never skip, where components.sh has not installed and started what they need."""

import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def components(monkeypatch):
    home = Path(os.environ.get("HORUS_COMPONENTS", "nowhere"))
    needed = ("sbatch", "podman", "apptainer", "micromamba", "uv")
    if not (home / "live").is_dir() or not all(map(shutil.which, needed)):
        pytest.fail(f"these tests need {', '.join(needed)}: use `tests/real/components.sh run pytest -m real`")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    return home
