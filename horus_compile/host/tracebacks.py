"""An exception of the user's code, in a line and in full."""

from __future__ import annotations

import os
import sys
import traceback
from typing import Any

from horus_compile.typed.errors import MappedTaskExecutionError, error_text

LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep
LOG_FORMAT = "%(levelname)s %(name)s: %(message)s"


def is_validation_error(error: BaseException) -> bool:
    """Asks without loading pydantic, which a plain function does not need."""
    return isinstance(error, getattr(sys.modules.get("pydantic_core"), "ValidationError", ()))


def in_words(error: Any) -> str:
    if is_validation_error(error):  # its own text holds the values, which may be secrets
        problems = [f"{'.'.join(map(str, each['loc'])) or 'input'}: {each['msg']}" for each in error.errors()]
        return f"ValidationError: {error.title}: {'; '.join(problems)}"
    if isinstance(error, MappedTaskExecutionError):
        causes = "; ".join(f"{key}: {in_words(cause)}" for key, cause in error.errors.items())
        return f"MappedTaskExecutionError: {causes}"
    text = error_text(error)
    return text if text == type(error).__name__ else f"{type(error).__name__}: {text}"


def users_traceback(error: BaseException) -> str:
    """A traceback of the user's own frames."""
    trace: traceback.TracebackException | None = traceback.TracebackException.from_exception(error)
    whole = trace
    while trace:
        trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(LIBRARY)]
        trace = trace.__cause__ or trace.__context__
    return "".join(whole.format()) if whole else ""
