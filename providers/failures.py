"""Sorts a provider's errors into those worth retrying and those that stop the model."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ..core.text import printable

# Never "exceeded your current quota": that is final at OpenAI, but a per-minute limit at Gemini.
_NO_MONEY = re.compile(
    "insufficient_quota|credit_balance_exhausted|spend_limit|usage_limit_exceeded|billing_not_active"
    "|credits are depleted|credit balance is too low|specified .{0,20}usage limits"
)
_REFUSAL = re.compile("content_filter|content_policy_violation|flagged_input|requires moderation")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Halt(Exception):
    """Nothing more should be sent to this model. The run can be resumed."""


class Refusal(Exception):
    """A content filter answered in place of the model."""


class Transient(Exception):
    """Worth another try, after `wait` seconds if the provider said how long."""

    def __init__(
        self, message: str, wait: float | None = None, *, limited: bool = False, billed: bool = False
    ):
        super().__init__(message)
        self.wait = wait
        self.limited = limited
        self.billed = billed  # possibly: no answer said otherwise


def classify(status: int, headers: Mapping[str, str], data: Any, text: str) -> Halt | Refusal | Transient:
    error = data.get("error", data) if isinstance(data, dict) else None
    error = error if isinstance(error, dict) else {}
    if status == 200:  # Gateways put the real status in the body.
        status = int(error["code"]) if re.fullmatch(r"[45]\d\d", str(error.get("code"))) else 502
    said = f"HTTP {status}: {printable(str(error.get('message') or text).strip())[:300] or 'empty reply'}"
    wait = _wait_hint(headers, text)
    if _NO_MONEY.search(text) or (status == 402 and wait is None):
        return Halt(f"the account has no credit left ({said}). Add some")
    if status == 429 and "PerDay" in text:
        return Halt(f"the daily quota is spent ({said}). Wait until it resets")
    if status in (400, 403) and _REFUSAL.search(text):
        return Refusal(said)
    retry = headers.get("x-should-retry")
    if (
        status == 429
        or retry == "true"
        or (retry != "false" and (status in (402, 408, 409) or status >= 500))
    ):
        return Transient(said, wait, limited=status == 429)
    if status in (401, 403) or "API_KEY_INVALID" in text:
        return Halt(f"the key was refused ({said}). Check it")
    return Halt(f"the request was rejected ({said}). Check the model's settings")


def seconds_until(value: str) -> float | None:
    """Reads plain seconds, a duration such as `6m0s`, an RFC 3339 time or an HTTP date."""
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    if re.fullmatch(r"(\d+(\.\d+)?(ms|s|m|h))+", value):
        return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(r"([\d.]+)([a-z]+)", value))
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return max(0.0, parse(value).timestamp() - time.time())
    return None


def _wait_hint(headers: Mapping[str, str], text: str) -> float | None:
    hints = [headers.get("retry-after-ms", "") + "ms", headers.get("retry-after", "")]
    hints += re.findall(r'"retryDelay":\s*"([^"]*)"', text)
    hints += [
        headers.get(name.lower().replace("remaining", "reset"), "")
        for name, left in headers.items()
        if "remaining" in name.lower() and left == "0"
    ]
    return next((wait for wait in map(seconds_until, hints) if wait is not None), None)
