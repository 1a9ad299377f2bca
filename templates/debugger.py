"""Opens pdb on an uncaught exception. `horus debug` gives it to a body's Pythons as their `sitecustomize`.

Those may be of any version, and have nothing of ours installed.
"""

import os
import sys


def debugger():
    """It talks to the terminal, also where the body has redirected this program's input or output."""
    import pdb

    if os.environ.get("HORUS_DEBUG") != "terminal":
        return pdb.Pdb(stdout=sys.stderr)
    if os.isatty(0) and os.isatty(1):
        return pdb.Pdb()
    return pdb.Pdb(stdin=open("/dev/tty"), stdout=open("/dev/tty", "w"))


def on_exception(kind, error, traceback):
    sys.__excepthook__(kind, error, traceback)
    if traceback and isinstance(error, Exception) and not hasattr(sys, "ps1"):
        session = debugger()
        session.reset()
        session.interaction(None, traceback)


sys.excepthook = on_exception
if "PYTHONBREAKPOINT" not in os.environ:
    sys.breakpointhook = lambda *_, **__: debugger().set_trace(sys._getframe(1))

# The Python may have a `sitecustomize` of its own, which this one has hidden.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = this
