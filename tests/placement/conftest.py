"""Stand-ins for the programs that place a body. The real ones are tried in tests/real."""

import json
import sys

import pytest

PREAMBLE = f"""#!{sys.executable} -IS
import json, os, sys, time
arguments = sys.argv[1:]
with open(os.environ["CALLS"], "a") as calls:
    calls.write(json.dumps([os.path.basename(sys.argv[0]), *arguments]) + "\\n")
"""
CONDA = """
prefix = arguments[arguments.index("-p") + 1]
if arguments[0] == "run":
    os.execvpe(arguments[3], arguments[3:], os.environ | {"CONDA_PREFIX": prefix, "PATH": prefix + "/bin:/bin"})
if arguments[0] == "install":
    sys.exit()
os.makedirs(prefix + "/bin")
while os.path.exists(os.environ["CALLS"] + ".hold"):
    time.sleep(0.02)
if "no-such-package" in arguments:
    sys.exit("nothing provides no-such-package")
with open(prefix + "/bin/python", "w") as python:
    python.write("#!/bin/sh\\necho the python of the environment\\n")
os.chmod(prefix + "/bin/python", 0o755)
with open(prefix + "/definition", "w") as definition:
    definition.write(open(arguments[-1]).read() if "-f" in arguments else " ".join(arguments))
"""
DOCKER = """
if arguments[0] == "image" and os.path.exists(os.environ["CALLS"] + ".id"):
    print("sha256:" + open(os.environ["CALLS"] + ".id").read() * 64)
elif arguments[0] == "run":
    with open(next(word for word in arguments if word.startswith("--cidfile="))[10:], "x") as cid:
        cid.write("the-container")
    os.execv("/bin/sh", arguments[arguments.index("/bin/sh") :])
"""
APPTAINER = 'os.execv("/bin/sh", arguments[arguments.index("/bin/sh") :])'
PROGRAMS = {"conda": CONDA, "micromamba": CONDA, "docker": DOCKER, "singularity": APPTAINER}


class StandIns:
    """Leaves nothing on PATH but these, Make and the few tools that the bodies use."""

    def __init__(self, project):
        from shutil import which

        self.folder, self.log = project.folder.with_name("bin"), project.folder.with_name("calls")
        self.folder.mkdir()
        self.log.touch()
        for name in ("make", "dirname", "cat", "sleep"):
            (self.folder / name).symlink_to(which(name))
        project.env |= {"PATH": str(self.folder), "CALLS": str(self.log), "HORUS_PYTHON": sys.executable}
        for name in ("CONDA_EXE", "MAMBA_EXE"):
            project.env.pop(name, None)

    def install(self, name, source=None):
        (self.folder / name).write_text(PREAMBLE + (source or PROGRAMS[name]))
        (self.folder / name).chmod(0o755)

    def calls(self, verb=None):
        return [call for call in map(json.loads, self.log.read_text().splitlines()) if verb in (None, *call[1:3])]


@pytest.fixture
def programs(project):
    return StandIns(project)
