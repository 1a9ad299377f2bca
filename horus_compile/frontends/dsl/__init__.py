"""The DSL: `.horus` files."""
