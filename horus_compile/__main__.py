"""`python -m horus_compile`."""

from horus_compile.cli import main

main(prog_name="horus")
