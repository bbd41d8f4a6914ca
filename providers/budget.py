"""A hard cap on spending: each request holds its worst-case cost until its real cost is known."""

import asyncio
import math
from collections.abc import Callable

from .failures import Halt


class OverBudget(Halt):
    def __init__(self) -> None:
        super().__init__("the budget cannot cover another request. Raise budget_usd")


class Budget:
    def __init__(self, limit: float | None, spent: float, record_risk: Callable[[float], None]) -> None:
        """`record_risk` keeps, across a crash, what may have been billed with no reply to show for it."""
        self.limit = math.inf if limit is None else limit
        self.spent = spent
        self._held = 0.0
        self._holds = 0
        self._risk = 0.0
        self._record_risk = record_risk
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()

    @property
    def room(self) -> float:
        return self.limit - self.spent - self._held

    async def hold(self, amount: float) -> None:
        """Waits while requests in flight may still leave room."""
        if amount and (self._queue.locked() or amount > self.room):
            async with self._queue:
                while amount > self.room:
                    if self.spent + amount > self.limit or not self._holds:
                        raise OverBudget
                    self._released.clear()
                    await self._released.wait()
        self.keep(amount)

    def keep(self, amount: float) -> None:
        """Holds money that is already committed, whatever the limit."""
        self._held += amount
        self._holds += 1

    def settle(self, held: float, cost: float) -> None:
        self._held -= held
        self._holds -= 1
        self.spent += cost
        self._released.set()

    def add_risk(self, amount: float) -> None:
        """A fall is recorded only later, once the reply that explains it has landed."""
        self._risk += amount
        if amount > 0:
            self.record()

    def record(self) -> None:
        if self.limit < math.inf:
            self._record_risk(max(0.0, self._risk))
