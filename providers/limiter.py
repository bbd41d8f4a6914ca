"""Paces one provider account by its rate-limit headers and, where those are absent or wrong, by its 429s."""

import asyncio
import math
from collections.abc import Mapping
from typing import NamedTuple

Costs = Mapping[str, float]  # of one request, by unit: requests, tokens, input-tokens, output-tokens

_RECHECK = 0.05  # seconds; answers change the picture while a request waits
_RESERVE = 0.03  # of a bucket, for jitter and for estimates of tokens
_FAIR_SAMPLE = 12  # admitted requests that make a measured rate trustworthy


class Ticket(NamedTuple):
    number: int
    sent_at: float


class Bucket:
    """A token bucket that may go into debt."""

    def __init__(self, rate: float, capacity: float, now: float) -> None:
        self.rate, self.capacity, self.level, self.at = rate, capacity, capacity, now

    def delay(self, now: float, needed: float) -> float:
        self.level = min(self.capacity, self.level + (now - self.at) * self.rate)
        self.at = now
        return (min(needed, self.capacity) - self.level) / self.rate


class Ceiling:
    """One model's place in the queue, and the limits that the audit file sets for it."""

    def __init__(self, per_minute: Mapping[str, float]) -> None:
        self.queue = asyncio.Lock()
        # Each holds only what a late timer would lose, so requests are evenly spaced.
        self.buckets = {unit: Bucket(limit / 60, limit / 60 * 0.02, 0) for unit, limit in per_minute.items()}

    def delay(self, now: float) -> float:
        return max((bucket.delay(now, 0) for bucket in self.buckets.values()), default=0)


class Pace:
    """The rate that 429s reveal.

    The server's bucket is empty at every 429, so the requests admitted between two of them measure its
    refill. Sending restarts just under that rate and speeds up until the next, which also finds a raised limit.
    """

    def __init__(self, first: Ticket) -> None:
        self._mark, self._rejected = first, 0  # where the measurement began, and 429s since
        self._last_number, self._last_rejected = first.number - 1, 0  # the same, for the previous episode
        self._known_until = first.number - 1  # Requests up to here left before the last 429 was seen.
        self._rate = math.inf
        self._early: list[float] = []
        self._pause = self._resumed = self._stretch = 0.0
        self.bucket = Bucket(1, 0, 0)

    def delay(self, now: float) -> float:
        if now < self._resumed:
            return self._resumed - now
        self.bucket.rate = self._rate * self._gain(now)
        self.bucket.capacity = self.bucket.rate * 0.01
        return self.bucket.delay(now, 0)

    def _gain(self, now: float) -> float:
        return 0.9 + ((now - self._resumed) / self._stretch) ** 2

    def reject(self, ticket: Ticket, hint: float | None, now: float, newest: int) -> None:
        # `Retry-After: 1` is the header's floor, not a measurement: only the rejected request waits it out.
        long_wait = hint if hint and hint > 1 else 0
        if ticket.number > self._known_until:
            self._begin_episode(ticket, hint, long_wait, now)
            self._known_until = newest
        self._resumed = max(self._resumed, now + long_wait)
        self._rejected += 1
        self._last_rejected += 1

    def _begin_episode(self, ticket: Ticket, hint: float | None, long_wait: float, now: float) -> None:
        fresh = ticket.number - self._last_number - self._last_rejected - (self._rate == math.inf)
        admitted = ticket.number - self._mark.number - self._rejected
        refills_at = ticket.sent_at + long_wait
        measured = admitted / max(refills_at - self._mark.sent_at, 1e-3)
        if self._rate == math.inf:
            self._rate, self._pause = (measured, 0) if admitted else (4, hint or 0.25)
        elif fresh <= 0:  # Nothing got through, so the window is shut: slowing down is not enough.
            self._pause = min(max(2 * self._pause, 0.05, 0.5 / self._rate), hint or 30)
        else:
            early = self._gain(ticket.sent_at) < 1 and fresh > self._last_rejected and not long_wait
            self._early = [*self._early, self._rate] if early else []
            trusted = admitted >= _FAIR_SAMPLE or long_wait
            self._rate, self._pause = (
                measured if trusted else min(self._rate, max(measured, self._rate / 2)),
                0,
            )
            if len(self._early) == 4:  # Slowing down did not help: these 429s are not about our rate.
                self._rate, self._early = 2 * self._early[0], []
        if admitted >= _FAIR_SAMPLE or not self._stretch or long_wait:
            self._mark, self._rejected = Ticket(ticket.number, refills_at), 0
        self._last_number, self._last_rejected = ticket.number, 0
        # Each overshoot costs a 429, and more if they come back slowly, so keep them that far apart.
        self._stretch = max(2, 10 * (now - ticket.sent_at), 60 / self._rate)
        self._resumed = now + self._pause
        self.bucket.level, self.bucket.at = -1 if admitted and not long_wait else 0, self._resumed


class Limiter:
    def __init__(self, share: float = 1) -> None:
        """`share` is this process's part of the account."""
        self.share = share
        self._clock = asyncio.get_running_loop().time
        self._queue = asyncio.Lock()
        self._stated: dict[str, Bucket] = {}
        self._pace: Pace | None = None
        self._first: Ticket | None = None
        self._sent = self._answered = self._synced = 0
        self._next_sync = 0.0

    async def acquire(self, costs: Costs, ceiling: Ceiling) -> Ticket:
        now = self._clock()
        if ceiling.buckets or self._queue.locked() or self._delay(now, costs) > 0:
            async with ceiling.queue:
                await asyncio.sleep(ceiling.delay(self._clock()))
                async with self._queue:
                    while (delay := self._delay(now := self._clock(), costs)) > 0:
                        await asyncio.sleep(min(max(delay, 0.001), _RECHECK))
                ceiling.delay(now)
                for unit, bucket in ceiling.buckets.items():
                    bucket.level -= costs[unit]
        for unit, bucket in self._stated.items():
            bucket.level -= costs[unit]
        if self._pace:
            self._pace.bucket.level -= 1
        self._sent += 1
        ticket = Ticket(self._sent, now)
        self._first = self._first or ticket
        return ticket

    def _delay(self, now: float, costs: Costs) -> float:
        delay = self._pace.delay(now) if self._pace else 0.0
        for unit, bucket in self._stated.items():
            delay = max(delay, bucket.delay(now, costs[unit] + _RESERVE * bucket.capacity))
        if self._first and not self._stated and not self._pace:
            # Nothing is known yet, so open up gradually: with each answer, and with time in which no 429 came.
            window = self._answered / 2 + 2 ** min((now - self._first.sent_at) / 0.2, 20)
            return 0.002 if self._sent - self._answered + 1 > window else 0
        return delay

    def answered(
        self, ticket: Ticket, costs: Costs, headers: Mapping[str, str], names: Mapping[str, tuple[str, str]]
    ) -> None:
        """Brings the buckets in line with what the server said of them."""
        self._answered += 1
        now = self._clock()
        if now < self._next_sync or ticket.number < self._synced:
            return
        self._next_sync, self._synced = now + 0.005, ticket.number
        for unit, (limit_header, remaining_header) in names.items():
            limit, remaining = headers.get(limit_header, ""), headers.get(remaining_header, "")
            if limit.isdecimal() and remaining.isdecimal() and float(limit):
                rate, left = self.share * float(limit) / 60, self.share * float(remaining)
                bucket = self._stated.setdefault(unit, Bucket(rate, 0, now))
                bucket.rate, bucket.at = rate, now
                bucket.capacity = min(max(bucket.capacity, left + costs[unit]), 60 * rate)
                bucket.level = (
                    left + rate * (now - ticket.sent_at) - (self._sent - ticket.number) * costs[unit]
                )

    def rejected(self, ticket: Ticket, hint: float | None) -> None:
        self._pace = self._pace or Pace(self._first or ticket)
        self._pace.reject(ticket, hint, self._clock(), self._sent)
