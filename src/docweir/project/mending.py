"""Looking before a run, and mending after one: `plan`, `retry` and `audit`."""

import threading
from collections.abc import Sequence
from pathlib import Path

from docweir.project.running import settings_for
from docweir.sync import audit as auditing
from docweir.sync import plan as planning
from docweir.sync.audit import Audit
from docweir.sync.plan import Plan, Sample
from docweir.sync.run import sync
from docweir.sync.settings import Request
from docweir.sync.summary import Progress, Summary

__all__ = ["Audit", "Plan", "Sample", "audit", "plan", "retry"]


def plan(
    config: Path,
    progress: Progress,
    stop: threading.Event,
    *,
    full: bool,
    sources: Sequence[str],
    allow_mass_delete: bool,
) -> Plan:
    request = Request(full, tuple(sources), allow_mass_delete)
    return planning.plan(settings_for(config, None, sources), request, progress, stop)


def retry(
    config: Path, progress: Progress, stop: threading.Event, *, sources: Sequence[str]
) -> Summary:
    request = Request(only=tuple(sources), retry=True)
    return sync(settings_for(config, None, sources), request, progress, stop)


def audit(
    config: Path,
    progress: Progress,
    stop: threading.Event,
    *,
    repair: bool,
    allow_mass_delete: bool,
) -> Audit:
    settings = settings_for(config, None, ())
    if not repair:
        return auditing.audit(settings, stop)
    return auditing.repair(settings, Request(allow_mass_delete=allow_mass_delete), progress, stop)
