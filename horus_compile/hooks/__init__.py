"""Observers of a typed job's events."""

from horus_compile.hooks.base import BaseHook, Event, Hook
from horus_compile.hooks.logging import LoggingHook
from horus_compile.hooks.persistence import ResultPersistenceHook
from horus_compile.hooks.timing import TimingHook
from horus_compile.typed.errors import HookError

__all__ = ["BaseHook", "Event", "Hook", "HookError", "LoggingHook", "ResultPersistenceHook", "TimingHook"]
