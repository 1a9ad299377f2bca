"""`horus fmt`."""

import pytest
from scratch_project import ROOT

from horus_compile.api import format_files, format_text

UNTIDY = '''

#  about it
workflow   demo
input a:file="a"   # beside
param n :int=3[min 1,max 4,]



param m: list = [ 1,2 ]
# about t
task t( a,n, )->x:file,y:folder{run "echo   #  $a"}
map m(i in t.y by stem,  # why
  a)
  -> out: folder
{

  retries   2

        run """
  kept   as\t
      written
"""
  # last in the block

}
task a_task_with_long_outputs(a) -> first: file = "results/a/long/path/first.txt", second: file = "results/second.txt" {
  run "true" }
# the end'''

TIDY = '''#  about it
workflow demo

input a: file = "a"  # beside
param n: int = 3 [min 1, max 4]

param m: list = [1, 2]

# about t
task t(a, n) -> x: file, y: folder {
    run "echo   #  $a"
}

map m(
    i in t.y by stem,  # why
    a,
) -> out: folder {
    retries 2

    run """
  kept   as\t
      written
"""
    # last in the block
}

task a_task_with_long_outputs(a)
    -> first: file = "results/a/long/path/first.txt",
       second: file = "results/second.txt"
{
    run "true"
}

# the end
'''


def test_the_layout():
    assert format_text(UNTIDY) == TIDY
    assert format_text(TIDY) == TIDY


@pytest.mark.parametrize("folder", ["examples", "templates"])
def test_our_own_files_are_laid_out(folder):
    assert list((ROOT / folder).rglob("[!.]*.horus"))
    assert format_files([ROOT / folder], check=True) == []


def test_check_writes_nothing_and_tells_by_its_status(project):
    project.write({"a.horus": UNTIDY, "deep/b.horus": TIDY, ".hidden/c.horus": UNTIDY})
    checked = project.horus("fmt", "--check", fails=True)
    assert (checked.status, checked.output, project.read("a.horus")) == (1, "would format a.horus\n", UNTIDY)
    assert project.horus("fmt", "a.horus").output == "formatted a.horus\n"
    assert project.horus("fmt", "--check").output == ""
    assert project.call("sh", "-c", "horus fmt - < .hidden/c.horus").output == TIDY


def test_a_link_stays_a_link_and_a_private_file_private(project):
    project.write({"real.horus": "\ufeff" + UNTIDY.replace("\n", "\r\n")})
    (project / "real.horus").chmod(0o600)
    (project / "link.horus").symlink_to("real.horus")
    format_files([project / "link.horus"])
    assert (project / "link.horus").is_symlink()
    assert (project / "real.horus").read_bytes() == TIDY.encode()
    assert (project / "real.horus").stat().st_mode & 0o777 == 0o600


def test_a_file_that_cannot_be_parsed_stops_all_writing(project):
    project.write({"a.horus": UNTIDY, "b.horus": "task t( {", "c.yaml": "name"})
    before = project.snapshot()
    refused = project.horus("fmt", "a.horus", "b.horus", "c.yaml", fails=True)
    assert (refused.status, refused.output.count("error:")) == (2, 2)
    assert project.snapshot() == before
