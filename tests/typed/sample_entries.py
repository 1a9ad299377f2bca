"""Entries of a document, for `TypedProject.tasks`."""

MAP = "task: tasks.Negate, name: each, map: {over: items, key_as: key, value_as: n%s}"
TOTAL = "task: tasks.Sum, name: total, depends_on: {numbers: each}"
