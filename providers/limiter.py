"""Paces one provider account by its rate-limit headers and, where those are absent or wrong, by its 429s."""

import asyncio
import math
from collections import deque
from collections.abc import Mapping

from .pace import Bucket, Pace, Ticket

Costs = Mapping[str, float]  # of one request, by unit: requests, tokens, input-tokens, output-tokens

_RECHECK = 0.05  # seconds; answers change the picture while a request waits
_RESERVE = 0.03  # of a bucket, for jitter and for estimates of tokens
_SYNC = 0.05  # seconds between readings of the headers
_OPENING = 40  # requests in flight after a second with no answer
_STRAYS_IN_A_ROW = 12


class Ceiling:
    """One model's place in the queue, and the limits that the audit file sets for it."""

    def __init__(self, per_minute: Mapping[str, float]) -> None:
        self.queue = asyncio.Lock()
        # Each holds only what a late timer would lose, so requests are evenly spaced.
        self.buckets = {unit: Bucket(limit / 60, limit / 60 * 0.02, 0) for unit, limit in per_minute.items()}

    def delay(self, now: float) -> float:
        return max((bucket.delay(now, 0) for bucket in self.buckets.values()), default=0)


class Limiter:
    def __init__(self, share: float = 1) -> None:
        """`share` is this process's part of the account."""
        self.share = share
        self._clock = asyncio.get_running_loop().time
        self._queue = asyncio.Lock()
        self._stated: dict[str, Bucket] = {}
        self._stated_since = math.inf  # the last request that left before any header was seen
        self._pace: Pace | None = None
        self._origin: Ticket | None = None  # where a new pace starts to measure
        self._sent = self._answered = 0
        self._unsynced: deque[float] = deque(maxlen=10_000)  # when each request after the last sync left
        self._next_sync = 0.0
        self._stray_share = self._stray_credit = 0.0
        self._most_in_flight, self._narrowed_at = math.inf, 0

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
        if self._stray_share:
            self._stray_credit = min(self._stray_credit + self._stray_share, _STRAYS_IN_A_ROW)
            self._stray_share *= 0.9999
        self._sent += 1
        self._unsynced.append(now)
        ticket = Ticket(self._sent, now)
        self._origin = self._origin or ticket
        return ticket

    def _delay(self, now: float, costs: Costs) -> float:
        if self._sent - self._answered >= self._most_in_flight:
            return _RECHECK
        delay = self._pace.delay(now) if self._pace else 0.0
        for unit, bucket in self._stated.items():
            delay = max(delay, bucket.delay(now, costs[unit] + _RESERVE * bucket.capacity))
        if self._origin and not self._pace:
            # Open up with each answer, and with the square of the time in which no 429 came.
            # Doubling would overshoot by dozens while the first 429 is on its way.
            age = now - self._origin.sent_at
            window = self._answered / (2 if self._stated else 8) + _OPENING * age * age
            if self._sent - self._answered > window:
                return max(delay, 0.002)
        return delay

    def answered(
        self, ticket: Ticket, costs: Costs, headers: Mapping[str, str], names: Mapping[str, tuple[str, str]]
    ) -> None:
        """Brings the buckets in line with what the server said of them."""
        self._answered += 1
        now, sent_since = self._clock(), self._sent - ticket.number
        if now < self._next_sync or sent_since >= len(self._unsynced):
            return
        self._next_sync = now + _SYNC
        while len(self._unsynced) > sent_since:
            self._unsynced.popleft()
        for unit, (limit_header, remaining_header) in names.items():
            limit, remaining = headers.get(limit_header, ""), headers.get(remaining_header, "")
            if limit.isdecimal() and remaining.isdecimal() and float(limit):
                self._sync(unit, costs[unit], float(limit) / 60, float(remaining), ticket)
                self._stated_since = min(self._stated_since, self._sent)

    def _sync(self, unit: str, cost: float, rate: float, remaining: float, ticket: Ticket) -> None:
        known, rate, remaining = self._stated.get(unit), self.share * rate, self.share * remaining
        capacity = min(max(known.capacity if known else 0, remaining + cost), 60 * rate)
        if capacity < 2 * cost:  # With no room for a reserve, keep a margin of time.
            rate *= 0.985
        bucket = self._stated[unit] = Bucket(rate, capacity, ticket.sent_at)
        bucket.level = remaining
        for sent_at in self._unsynced:
            bucket.refill(sent_at)
            bucket.level -= cost
        if known and abs(known.rate / rate - 1) > 0.05:  # The limit changed, so the 429s so far say nothing.
            self._pace, self._origin, self._stated_since = None, None, self._sent
        elif known:  # Requests overtake each other, so one header with more room than expected proves little.
            bucket.refill(now := self._clock())
            bucket.level = min(bucket.level, (bucket.level + 3 * known.refill(now)) / 4)

    def took(self, ticket: Ticket, timeout: float) -> None:
        """A server that takes one request at a time would work on some that have timed out in its queue."""
        seconds = self._clock() - ticket.sent_at
        if seconds < timeout / 4:
            self._most_in_flight += 1
        elif seconds > timeout / 2 and ticket.number > self._narrowed_at:
            self._most_in_flight, self._narrowed_at = max(1, (self._sent - self._answered) / 2), self._sent

    def rejected(self, ticket: Ticket, hint: float | None) -> None:
        """Call after `answered`."""
        if self._stated and ticket.number <= self._stated_since:
            return  # The headers explain it.
        if self._stray_credit >= 1 and not (hint and hint > 1):
            self._stray_credit -= 1
            return
        self._pace = self._pace or Pace(self._origin or ticket)
        stray_share = self._pace.reject(ticket, hint, self._clock(), self._sent)
        if stray_share and self.share == 1:  # To a shard, the other shards' traffic would look like strays.
            self._stray_share, self._stray_credit = min(2 * stray_share, 0.75), _STRAYS_IN_A_ROW
            self._pace = self._origin = None
