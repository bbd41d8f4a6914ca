"""A run's manifest: what was asked, what it is scored against, and how far it got."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from .audit import Audit, Gate, Model
from .baseline import Baseline
from .errors import InputError
from .prompts import Variant

State = Literal["running", "interrupted", "incomplete", "complete"]
Spec = Literal["calibrated", "published"]

PUBLISHED_CAVEAT = (
    "The published spec repeats what the study's code did. Its stars do not test parity: "
    "it flags a model that matches the baseline exactly."
)


def now() -> datetime:
    return datetime.now(UTC)


def unique_name() -> str:
    """Sorts by time, and is safe as a file name."""
    return f"{now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class Recipe(Variant, frozen=True):
    """A variant as one model received it. Replies to different recipes never share a run's cell."""

    model: str
    provider: str
    requested_model: str
    base_url: str | None
    sampling: dict[str, Any]


class Run(BaseModel):
    run_id: str = Field(default_factory=unique_name)
    name: str
    state: State = "running"
    note: str | None = None
    started_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None
    baseline: Baseline
    specs: list[Spec] = ["calibrated"]
    audit: Audit | None = None  # None for an import
    recipes: list[Recipe] = []
    period: datetime | None = None
    flow_run_ids: list[str] = []
    source_digest: str | None = None  # of an import's files
    revision: str | None = None  # names the folder of results
    delivered: bool = False  # until published and reported, a run is resumed, not replaced

    @property
    def finished(self) -> bool:
        return self.state in ("complete", "incomplete")

    @property
    def gate(self) -> Gate:
        return self.audit.gate if self.audit else Gate()

    @property
    def occupations(self) -> list[str]:
        return [row.occupation for row in self.baseline.occupations]

    @property
    def settings(self) -> Audit:
        if self.audit is None:
            raise InputError(f"Run {self.run_id} was imported, so it cannot be resumed. Name another.")
        return self.audit

    def variants(self, model: Model) -> list[Variant]:
        return self.settings.variants(model, str(self.baseline.country))
