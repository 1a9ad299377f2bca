"""The process that runs users' Python: `python -P -m horus_compile.host ACTION ARGUMENTS...`."""

import sys
from importlib import import_module

# Each action is the `main` of a module, and only that one is imported: a plain function must not pay for pydantic.
ACTIONS = {
    "globals": "script_globals",  # FUNCTION NAME...
    "items": "item_listing",  # CLASS FIELDS ID PATH, in the document's folder
    "condition": "condition",  # FUNCTION, in the document's folder
    "pipeline": "plan_job",
    "upgrade": "upgrade",  # STATE FILE...
    "trial": "typed_trial",  # STATE TASK SLOT SCRATCH
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in ACTIONS:
        sys.exit(f"usage: python -m horus_compile.host {{{','.join(ACTIONS)}}} ARGUMENTS...")
    action = sys.argv.pop(1)
    sys.exit(import_module(f"horus_compile.host.{ACTIONS[action]}").main(*sys.argv[1:]))
