"""Snakemake as `horus run` starts it: `python -m` this module, a file for its chatter or "", and its arguments."""

from __future__ import annotations

import gc
import os
import sys

# The default scheduler starts a solver in each round. Stamps hold no state, so they need no metadata and no lock.
QUICKEST = ["--scheduler", "greedy", "--drop-metadata", "--nolock", "--workflow-profile", "none"]


def main(chatter: str, *arguments: str) -> int:
    if chatter:  # jobs inherit the descriptors, not these objects, so they are still heard
        sys.stdout = sys.stderr = open(chatter, "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    gc.disable()  # importing is most of a short run, and makes no garbage
    from snakemake import cli  # type: ignore[import-untyped]

    gc.freeze()
    gc.enable()
    try:
        parser, options = cli.parse_args([*QUICKEST, *arguments])
        # The rate limiter protects a cluster's queue. Here it would only hold up the exit by a second, and no flag
        # turns it off: with a span of 0s, the scheduler spins for as long as a job waits for a core.
        if options.executor in (None, "local") and not any(word.startswith("--max-jobs-per") for word in arguments):
            options.max_jobs_per_timespan = None
        return 0 if cli.args_to_api(options, parser) else 1
    except Exception as error:
        cli.print_exception(error)
        return 1


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
