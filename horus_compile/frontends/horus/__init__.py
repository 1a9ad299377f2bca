"""Horus YAML. Its pydantic models are also its Python API and its JSON Schema."""
