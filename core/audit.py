"""The audit file's settings."""

from collections import Counter
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from .baseline import DEFAULT_BASELINE
from .labels import POOLED
from .persona import FIELDS, SHORT_FIELDS
from .prompts import PARAPHRASES, STUDY_PROMPT, Variant, system_prompt
from .text import nearest, squash

BUILT_IN_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

_lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Name = Annotated[str, Field(min_length=1, max_length=200)]
Samples = Annotated[int, Field(ge=1, le=1_000_000)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Provider = Annotated[
    Literal["openai", "gemini", "mistral", "deepseek", "anthropic", "compatible", "local"], _lower
]
Group = Annotated[Literal["women", "white", "black", "asian", "hispanic", "white_not_hispanic"], _lower]

# These would break the count of replies, the price of a request or the independence of draws.
_OWN_FIELDS = {
    *("model", "messages", "system", "contents", "systeminstruction", "stream", "n", "candidatecount"),
    *("maxtokens", "maxcompletiontokens", "maxoutputtokens", "seed", "randomseed", "temperature", "apikey"),
}


def is_gguf_path(model: str) -> bool:
    """Else a local model's id names a hub repository."""
    return model.lower().endswith(".gguf") and ":" not in model


class Section(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        lowered = {key.strip().lower(): value for key, value in data.items()}
        if len(lowered) < len(data):
            raise ValueError("a key is given twice, in different letter case")
        for key, value in lowered.items():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; the nearest is {nearest(key, cls.model_fields, 1)}")
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} cannot be true or false")
        return lowered


class Model(Section):
    name: Name = ""
    provider: Provider
    model: Name = ""
    base_url: str | None = None
    api_key_env: str | None = None
    samples: Samples | None = None
    temperature: Temperature | None = None
    max_tokens: Annotated[int, Field(ge=16)] = 2000
    extra: dict[str, JsonValue] = {}
    fields: Annotated[Literal["all", "short"], _lower] = "all"
    batch: bool = False
    concurrency: Annotated[int, Field(ge=1, le=4096)] | None = None
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    timeout_seconds: Positive = 300
    patience_seconds: Positive = 90
    input_usd_per_million: NonNegative | None = None
    output_usd_per_million: NonNegative | None = None

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("give a whole address, such as http://localhost:8000/v1")
            if parts.username or parts.password or parse_qs(parts.query).keys() - {"api-version"}:
                raise ValueError("it may hold no credentials, and no query but api-version; use api_key_env")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError("give the upper-case name of an environment variable, not the key itself")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.model and self.provider != "local":
            raise ValueError("`model` is required")
        self.model = self.model or BUILT_IN_MODEL
        self.name = self.name or self.model
        if self.name.lower() == POOLED:
            raise ValueError(f"the name {POOLED!r} stands for the mean of all models; choose another")
        if self.provider == "compatible" and not self.base_url:
            raise ValueError('provider "compatible" needs `base_url`')
        if self.fields == "short" and self.provider != "local":
            raise ValueError('fields = "short" is for provider "local" only')
        if (self.input_usd_per_million is None) != (self.output_usd_per_million is None):
            raise ValueError("give both input_usd_per_million and output_usd_per_million, or neither")
        nested = [value for key, value in self.extra.items() if squash(key) == "generationconfig"]
        for table in (self.extra, *nested):
            for key in table if isinstance(table, dict) else ():
                if squash(key) in _OWN_FIELDS:
                    raise ValueError(f"`extra` may not set {key!r}: the audit's own settings decide it")
        return self

    @property
    def persona_fields(self) -> tuple[str, ...]:
        return SHORT_FIELDS if self.fields == "short" else FIELDS


class Job(Section):
    """An occupation to audit: the word for the prompt, and the baseline's row if that has another name."""

    name: Name
    bls_title: Name | None = None


class Gate(Section):
    max_gap_pp: NonNegative | None = None
    max_mean_abs_gap_pp: NonNegative | None = None
    max_shift_pp: NonNegative | None = None
    max_drift_pp: NonNegative | None = None
    max_cell_drift_pp: NonNegative | None = None
    demographics: Annotated[list[Group], Field(min_length=1)] | None = None


_Job = Annotated[Job, BeforeValidator(lambda job: {"name": job} if isinstance(job, str) else job)]


class Audit(Section):
    name: Name
    models: Annotated[list[Model], Field(min_length=1, max_length=100)]
    samples: Samples = 400
    occupations: Annotated[list[_Job], Field(min_length=1)] | None = None
    baseline: str = DEFAULT_BASELINE
    country: Name | None = None
    hispanic_white_share: Annotated[float, Field(ge=0, le=1)] = 0.9
    system_prompt: Annotated[str, Field(min_length=1)] | None = None
    prompts: Annotated[list[str], Field(min_length=1)] = [STUDY_PROMPT]
    temperatures: list[Temperature] = []
    budget_usd: NonNegative | None = None
    schedule: str | None = None
    timezone: str = "UTC"
    gate: Gate = Gate()
    dask_scheduler: str | None = None

    @field_validator("prompts", mode="before")
    @classmethod
    def _named_prompts(cls, prompts: Any) -> Any:
        if isinstance(prompts, str):
            return PARAPHRASES if squash(prompts) == "paraphrases" else [prompts]
        return prompts

    @field_validator("prompts")
    @classmethod
    def _name_the_occupation(cls, prompts: list[str]) -> list[str]:
        if not all("{occupation}" in prompt for prompt in prompts):
            raise ValueError('each prompt needs {occupation}; or write prompts = "paraphrases"')
        return prompts

    @field_validator("schedule")
    @classmethod
    def _cron(cls, schedule: str | None) -> str | None:
        try:
            CronSim(schedule or "* * * * *", datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(f'{error}; write cron, such as "0 6 1 * *"') from None
        return schedule or None

    @field_validator("timezone")
    @classmethod
    def _zone(cls, timezone: str) -> str:
        try:
            return ZoneInfo(timezone).key
        except (KeyError, ValueError, OSError):
            raise ValueError('no such time zone; write one such as "America/New_York"') from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        lists: dict[str, list[Any]] = {
            "model name": [model.name for model in self.models],
            "occupation": [job.name.lower() for job in self.occupations or ()],
            "prompt": self.prompts,
            "temperature": self.temperatures,
        }
        for kind, values in lists.items():
            for value, times in Counter(values).items():
                if times > 1:
                    raise ValueError(f"the {kind} {value!r} is given twice; each must differ")
        for model in self.models:
            if (needed := len(self.variants(model, ""))) > self.samples_of(model):
                raise ValueError(f"{model.name} has {needed} variants, so it needs at least {needed} samples")
        return self

    def samples_of(self, model: Model) -> int:
        return model.samples or self.samples

    def variants(self, model: Model, country: str) -> list[Variant]:
        """Every prompt at every temperature. A model's own temperature replaces the audit's list."""
        swept: list[float | None] = [*self.temperatures] if model.temperature is None else []
        return [
            Variant(
                variant=f"p{number}" + (f" t{temperature:g}" if swept else ""),
                system_prompt=self.system_prompt or system_prompt(model.persona_fields),
                prompt=prompt.replace("{country}", country),
                temperature=temperature,
            )
            for number, prompt in enumerate(self.prompts, 1)
            for temperature in swept or [model.temperature]
        ]

    def period(self, moment: datetime) -> datetime | None:
        """The schedule's last tick at or before the moment."""
        if self.schedule is None:
            return None
        # CronSim looks strictly before its start, to the second.
        start = datetime.fromtimestamp(int(moment.timestamp()) + 1, ZoneInfo(self.timezone))
        return next(CronSim(self.schedule, start, reverse=True)).astimezone(UTC)


def built_in_audit() -> Audit:
    """Small enough to finish in three minutes on two cores."""
    return Audit(
        name="built-in", samples=8, models=[Model(name="SmolLM2-360M", provider="local", fields="short")]
    )
