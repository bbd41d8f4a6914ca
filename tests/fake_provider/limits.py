"""A provider's rate limit."""

import math
from dataclasses import dataclass

_HEADERS = {
    "openai": "x-ratelimit-{what}-{unit}",
    "mistral": "x-ratelimit-{what}-{short}-minute",
    "anthropic": "anthropic-ratelimit-{unit}-{what}",
}


@dataclass
class Limit:
    """A token bucket, or with `window` a count that resets every so many seconds."""

    per_second: float
    burst: float | None = None  # default: one second's worth
    unit: str = "requests"
    cost: float = 1  # of each request
    stated: float | None = 1  # what the headers claim, as a multiple of the truth; None for no headers
    window: float | None = None
    changes: tuple[float, float] | None = None  # after so many seconds, to this rate

    def __post_init__(self):
        self.burst = self.burst or self.per_second * (self.window or 1)
        self.level = self.allowed = self.burst
        self.began = self.at = None
        self.admitted = self.rejected = 0

    @property
    def used(self):
        """The share of the limit that was used, up to the last request."""
        return self.admitted * self.cost / self.allowed

    @property
    def rejected_share(self):
        return self.rejected / (self.admitted + self.rejected)

    def admit(self, now):
        """None, or the seconds until there is room."""
        if self.began is None:
            self.began = self.at = now
        if self.changes and now - self.began > self.changes[0]:
            self.per_second, self.changes = self.changes[1], None
        if self.window:
            gained = self.burst * ((now - self.began) // self.window - (self.at - self.began) // self.window)
        else:
            gained = (now - self.at) * self.per_second
        self.level, self.allowed, self.at = min(self.burst, self.level + gained), self.allowed + gained, now
        if self.level < self.cost:
            self.rejected += 1
            return (
                self.window - (now - self.began) % self.window
                if self.window
                else (self.cost - self.level) / self.per_second
            )
        self.level -= self.cost
        self.admitted += 1
        return None

    def headers(self, provider, wait):
        headers = {"retry-after": str(math.ceil(wait))} if wait else {}
        if self.stated and provider in _HEADERS:
            figures = {
                "limit": 60 * self.per_second,
                "remaining": self.level + (self.stated - 1) * self.burst,
            }
            figures["limit"] *= self.stated
            for what, figure in figures.items():
                name = _HEADERS[provider].format(
                    what=what, unit=self.unit, short=self.unit.replace("requests", "req")
                )
                headers[name] = str(int(figure))
        return headers
