"""Compile fan-out workflows into plans that plain Snakemake or Make runs.

The public names of the packages below are all here too. Each is imported when it is first used.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.api import *  # noqa: F403
    from horus_compile.frontends.horus import *  # noqa: F403
    from horus_compile.frontends.taskmaestro import *  # noqa: F403
    from horus_compile.typed import *  # noqa: F403
else:
    import sys

    # TaskMaestro's users also import from its modules. Changing the first word of such a line must be enough.
    for _module in (
        "context", "dependencies", "discovery", "exceptions", "job", "mapping", "object_model", "runner", "task",
        "visualization", "workflow", "workflow_task", "yaml_config",
    ):  # fmt: skip
        sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]

    _PACKAGES = ("typed", "api", "frontends.taskmaestro", "frontends.horus")

    def __getattr__(name):
        from importlib import import_module

        packages = (import_module(f"horus_compile.{package}") for package in _PACKAGES)
        if name == "__all__":
            return sorted(name for package in packages for name in package.__all__)
        if not name.startswith("_") and (home := next((one for one in packages if name in one.__all__), None)):
            return getattr(home, name)
        raise AttributeError(f"module 'horus_compile' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
