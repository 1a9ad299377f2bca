"""The examples that need nothing installed give what they promise."""

import shutil

import pytest
from scratch_project import ROOT

EXAMPLES = {
    "weather/workflow.horus": ("warm.txt", "bari\nrome\nyork\n"),
    "word-counts/workflow.horus": ("longest.txt", "15 flood.txt\n12 ebb.txt\n"),
    "batches/workflow.yaml": ("summary.txt", "east 3.5\nnorth 12.7\nsouth 8.0\n"),
    "sample-sheet/workflow.yaml": ("gc.csv", "sample,gc\n001,0.60\n002,0.36\n"),
    "grid/workflow.yaml": (
        "growth.csv",
        "rate,years,factor\n0.01,10,1.10\n0.01,20,1.22\n0.03,10,1.34\n0.03,20,1.81\n0.05,10,1.63\n0.05,20,2.65\n",
    ),
}
LEFT_BY_RUNS = shutil.ignore_patterns(".*", "results", "*.items", "Snakefile", "Makefile")


@pytest.mark.parametrize("example", EXAMPLES)
def test_example(on_both, example):
    folder, on_both.document = example.split("/")
    shutil.copytree(ROOT / "examples" / folder, on_both.folder, ignore=LEFT_BY_RUNS, dirs_exist_ok=True)
    on_both.run()
    result, text = EXAMPLES[example]
    assert on_both.read(f"results/{result}") == text
