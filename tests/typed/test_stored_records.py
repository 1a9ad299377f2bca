"""`stored/` is a finished typed project with the records of the first release, which later ones must read."""

import shutil
from pathlib import Path


def test_its_records_are_complete_and_their_values_load(typed):
    shutil.copytree(Path(__file__).parent / "stored", typed.folder, dirs_exist_ok=True)
    shutil.copytree(typed / "units", typed / ".horus/wf.yaml/units")
    output = typed.run().output
    assert ("read:" in output, "join:" in output) == (False, False)
    assert typed.result == {"words": ["one", "two", "and", "three"]}
    typed.write({"b.txt": "four"})
    assert "1 of 2 slots" in typed.again().output
    assert typed.result == {"words": ["one", "two", "and", "four"]}
