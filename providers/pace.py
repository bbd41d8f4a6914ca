"""The rate that 429s reveal, where headers are absent or wrong."""

import math
from typing import NamedTuple

_FAIR_SAMPLE = 12  # admitted requests that make a measured rate trustworthy
_LONGEST_PAUSE = 10  # seconds, unless the provider asks for more
_DIP = 0.03  # how far under the measured rate sending restarts


class Ticket(NamedTuple):
    number: int
    sent_at: float


class Bucket:
    """A token bucket that may go into debt."""

    def __init__(self, rate: float, capacity: float, now: float) -> None:
        self.rate, self.capacity, self.level, self.at = rate, capacity, capacity, now

    def refill(self, now: float) -> float:
        self.level = min(self.capacity, self.level + (now - self.at) * self.rate)
        self.at = now
        return self.level

    def delay(self, now: float, needed: float) -> float:
        return (min(needed, self.capacity) - self.refill(now)) / self.rate


class Pace:
    """The server's bucket is empty at every 429, so the requests admitted between two measure its refill.

    Sending restarts just under that rate and speeds up until the next 429, which also finds a raised limit.
    An episode is a 429 together with those of the requests that had already left.
    """

    def __init__(self, origin: Ticket) -> None:
        self.bucket = Bucket(1, 0, 0)
        self._rate = math.inf
        self._mark, self._rejected = origin, 0  # where the measurement began, and 429s since
        self._episode, self._episode_rejected = origin.number, 0  # the same, for the last episode
        self._episode_ends = -1
        self._falls: list[tuple[float, float]] = []  # in a row: the rate's factor, and the share rejected
        self._pause = self._resumed = self._stretch = self._best = 0.0

    def delay(self, now: float) -> float:
        if now < self._resumed:
            return self._resumed - now
        self.bucket.rate = self._rate * self._gain(now)
        self.bucket.capacity = self.bucket.rate * 0.01
        return self.bucket.delay(now, 0)

    def reject(self, ticket: Ticket, hint: float | None, now: float, newest: int) -> float | None:
        """Gives the share of requests that are rejected whatever the rate, once that is plain."""
        # One second is the header's floor, not a measurement: only the rejected request waits it out.
        long_wait = hint if hint and hint > 1 else 0
        if ticket.number > self._episode_ends:
            self._begin_episode(ticket, hint, long_wait, now)
            self._episode_ends = newest
        self._resumed = max(self._resumed, now + long_wait)
        self._rejected += ticket.number >= self._mark.number
        self._episode_rejected += 1
        # A lowered limit explains two falls. If the rate keeps falling, slowing down is not helping.
        unexplained = sorted(self._falls)[2:]
        return (
            max(share for _, share in unexplained)
            if math.prod(fall for fall, _ in unexplained) < 0.85
            else None
        )

    def _gain(self, now: float) -> float:
        return math.exp(min(max(0, now - self._resumed) / self._stretch, 5) ** 2) - _DIP

    def _begin_episode(self, ticket: Ticket, hint: float | None, long_wait: float, now: float) -> None:
        is_first, sent = self._rate == math.inf, ticket.number - self._episode
        admitted = ticket.number - self._mark.number - self._rejected
        refills_at = ticket.sent_at + long_wait
        elapsed = max(refills_at - self._mark.sent_at, 1e-3)
        is_fair = admitted >= _FAIR_SAMPLE or bool(long_wait)
        if is_first:
            self._rate = admitted / elapsed if admitted > 0 else 4
        elif sent <= self._episode_rejected:  # Nothing got through, so slowing down is not enough.
            longest = _LONGEST_PAUSE if hint is None else hint
            self._pause = min(max(2 * self._pause, 0.5 / self._rate), longest)
        else:
            if self._rejected > admitted:  # far too fast, with no need for a fair sample
                floor = self._rate / (
                    10 if self._pause > 0.5 else 1.25 if self._rate < self._best else 2
                )  # Requests that overtake blur a short count.
                self._rate = min(self._rate, max((admitted + 0.5) / elapsed, floor))
            self._pause = 0
        if is_fair and admitted > 0 and not is_first:
            factor, self._rate = admitted / elapsed / self._rate, admitted / elapsed
            fall = (factor, self._rejected / (admitted + self._rejected))
            self._best = max(self._rate, 0.95 * self._best)
            self._falls = [*self._falls, fall] if factor < 0.98 and not long_wait else []
        if is_fair or is_first:
            self._mark, self._rejected = Ticket(ticket.number, refills_at), 0
        self._episode, self._episode_rejected = ticket.number, 0
        # Each overshoot costs a 429, and more if they come back slowly, so keep them that far apart.
        # Well under our recent best, probe sooner: another user of the key may be crowding us out.
        self._stretch = max(3, 10 * (now - ticket.sent_at), 50 / max(self._rate, self._best / 2))
        self._resumed = now + self._pause
        self.bucket.level, self.bucket.at = -1 if admitted and not long_wait else 0, self._resumed
