"""Serves an audit: Prefect starts its runs, on the schedule or from the UI."""

from pathlib import Path

from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from ..core.audit import Audit
from .audit import audit
from .ui import slug


def serve(settings: Audit, audit_file: Path, workspace: Path) -> None:
    audit.serve(
        name=slug(settings.name),
        description=f"Runs {audit_file.name}.",
        schedules=[Cron(settings.schedule, timezone=settings.timezone)] if settings.schedule else [],
        parameters={"audit_file": str(audit_file), "workspace": str(workspace)},
        global_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.ENQUEUE),
        limit=1,
        entrypoint_type=EntrypointType.MODULE_PATH,  # A file path would clash with a user's `flows`.
        pause_on_shutdown=False,  # so that a run that falls due during a restart is late, not lost
        print_starting_message=False,
    )
