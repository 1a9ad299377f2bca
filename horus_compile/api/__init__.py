"""The pipeline as functions: load, compile, plan, run. Each name is imported when it is first used."""

from __future__ import annotations

from typing import TYPE_CHECKING

from horus_compile.lazy import lazy_names

if TYPE_CHECKING:
    from horus_compile.api.cleaning import clean_workflow as clean_workflow
    from horus_compile.api.cleaning import empty_attic as empty_attic
    from horus_compile.api.compiling import compile_workflow as compile_workflow
    from horus_compile.api.converting import Conversion as Conversion
    from horus_compile.api.converting import convert_workflow as convert_workflow
    from horus_compile.api.document import Document as Document
    from horus_compile.api.forecast import Forecast as Forecast
    from horus_compile.api.forecast import plan_workflow as plan_workflow
    from horus_compile.api.formatting import format_files as format_files
    from horus_compile.api.formatting import format_text as format_text
    from horus_compile.api.graphing import draw_workflow as draw_workflow
    from horus_compile.api.horus_workflow import HorusWorkflow as HorusWorkflow
    from horus_compile.api.loading import check_workflow as check_workflow
    from horus_compile.api.logs import find_logs as find_logs
    from horus_compile.api.report import write_report as write_report
    from horus_compile.api.running import run_workflow as run_workflow
    from horus_compile.api.schema import yaml_schema as yaml_schema
    from horus_compile.api.starting import init_workflow as init_workflow
    from horus_compile.api.status import Status as Status
    from horus_compile.api.status import workflow_status as workflow_status
    from horus_compile.api.typed import typed_document as typed_document
    from horus_compile.diagnostics import Refused as Refused
else:
    __all__, __getattr__ = lazy_names(
        {
            "horus_compile.api.cleaning": ["clean_workflow", "empty_attic"],
            "horus_compile.api.compiling": ["compile_workflow"],
            "horus_compile.api.converting": ["Conversion", "convert_workflow"],
            "horus_compile.api.document": ["Document"],
            "horus_compile.api.forecast": ["Forecast", "plan_workflow"],
            "horus_compile.api.formatting": ["format_files", "format_text"],
            "horus_compile.api.graphing": ["draw_workflow"],
            "horus_compile.api.horus_workflow": ["HorusWorkflow"],
            "horus_compile.api.loading": ["check_workflow"],
            "horus_compile.api.logs": ["find_logs"],
            "horus_compile.api.report": ["write_report"],
            "horus_compile.api.running": ["run_workflow"],
            "horus_compile.api.schema": ["yaml_schema"],
            "horus_compile.api.starting": ["init_workflow"],
            "horus_compile.api.status": ["Status", "workflow_status"],
            "horus_compile.api.typed": ["typed_document"],
            "horus_compile.diagnostics": ["Refused"],
        }
    )
