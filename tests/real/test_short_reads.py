"""The short-read example finds the variants that it simulates, with bwa, samtools and bcftools."""

import shutil
import sys

import pytest
from scratch_project import ROOT

pytestmark = pytest.mark.real


def variants(project, patient):
    lines = project.read(f"results/{patient}.somatic.vcf").splitlines()
    return [" ".join(line.split("\t")[:2]) for line in lines if not line.startswith("#")]


def times(project):
    return {path.name: path.stat().st_mtime_ns for path in (project / "results").iterdir()}


def test_short_reads(on_both):
    project = on_both
    project.document = "workflow.horus"
    for name in ("workflow.horus", "simulate.py"):
        shutil.copy(ROOT / "examples/short-reads" / name, project.folder)
    project.call(sys.executable, "simulate.py")
    project.run()
    assert variants(project, "ada") == ["chr1 1500", "chr2 2000"] and variants(project, "bo") == ["chr2 1200"]
    assert "cy-t\t4\n" in project.read("results/depths.tsv") and not (project / "results/cy.somatic.vcf").exists()
    assert not [*project.folder.glob("horus-out/**/*.bam"), *project.folder.glob("horus-out/**/*.bcf")]

    before = times(project)
    project.horus("run", "workflow.horus", "--engine", project.engine, "--set", "min_depth=3")
    after = times(project)
    assert after.keys() - before.keys() == {"cy-t.vcf.gz", "cy-t.vcf.gz.csi", "cy.somatic.vcf"}
    assert before.items() <= after.items()
