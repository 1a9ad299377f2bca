"""The pipeline as functions: load, compile, plan, run. Each name is imported when it is first used."""

from __future__ import annotations

from typing import TYPE_CHECKING

from horus_compile.lazy import lazy_names

if TYPE_CHECKING:
    from horus_compile.api.authoring.convert import Conversion as Conversion
    from horus_compile.api.authoring.convert import convert_workflow as convert_workflow
    from horus_compile.api.authoring.fmt import format_files as format_files
    from horus_compile.api.authoring.fmt import format_text as format_text
    from horus_compile.api.authoring.graph import draw_workflow as draw_workflow
    from horus_compile.api.authoring.init import init_workflow as init_workflow
    from horus_compile.api.authoring.schema import yaml_schema as yaml_schema
    from horus_compile.api.documents.check import check_workflow as check_workflow
    from horus_compile.api.documents.compile import compile_workflow as compile_workflow
    from horus_compile.api.documents.document import Document as Document
    from horus_compile.api.documents.typed import typed_document as typed_document
    from horus_compile.api.history.logs import find_logs as find_logs
    from horus_compile.api.history.report import write_report as write_report
    from horus_compile.api.history.results import results as results
    from horus_compile.api.history.show import show_unit as show_unit
    from horus_compile.api.history.status import Status as Status
    from horus_compile.api.history.status import workflow_status as workflow_status
    from horus_compile.api.history.why import trace_file as trace_file
    from horus_compile.api.horus_workflow import HorusWorkflow as HorusWorkflow
    from horus_compile.api.runs.accept import accept_workflow as accept_workflow
    from horus_compile.api.runs.clean import clean_workflow as clean_workflow
    from horus_compile.api.runs.clean import empty_attic as empty_attic
    from horus_compile.api.runs.clean import empty_kept as empty_kept
    from horus_compile.api.runs.debug import debug_unit as debug_unit
    from horus_compile.api.runs.plan import Forecast as Forecast
    from horus_compile.api.runs.plan import plan_workflow as plan_workflow
    from horus_compile.api.runs.run import run_workflow as run_workflow
    from horus_compile.diagnostics import Refused as Refused
else:
    __all__, __getattr__ = lazy_names(__file__)
