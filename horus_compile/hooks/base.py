"""What a hook of one's own builds on."""

from horus_compile.typed.running.events import BaseHook, Event, Hook

__all__ = ["BaseHook", "Event", "Hook"]
