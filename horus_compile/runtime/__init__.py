"""What a job does: list items, decide, run a body, record.

This package is copied beside every plan and starts once per job. So it uses the standard library alone, imports
its own modules by relative name, and imports anything slow only where it is needed. `docs/architecture.md` lists its
folders, whose `__init__.py` files stay empty for the sake of a job's start.
"""
