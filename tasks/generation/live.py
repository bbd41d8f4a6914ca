"""Buys one model's replies request by request."""

import asyncio
import logging
import math
from collections.abc import Iterator

from ...providers.client import Client
from ...providers.failures import Halt
from ...providers.http import Connection
from .buyer import Buyer
from .cells import Slot

log = logging.getLogger(__name__)

_LEAD = 0.05  # Under a budget, no model gets further ahead of the slowest, so that each gets its part.

_Turn = tuple[float, Slot, int]  # the model's progress, and how many personas to ask for


class LiveBuyer(Buyer):
    """A pool of workers takes turns from one schedule, so that the cells advance together."""

    _client: Client | None = None
    _workers: tuple[asyncio.Task[None], ...] = ()

    async def buy(self, connection: Connection) -> None:
        if self.halt or self.generation.shard.collect_only:
            return
        generation, model = self.generation, self.adapter.model
        limiter = generation.limiter(self.adapter)
        self._client = client = Client(self.adapter, connection, limiter, generation.budget, self.price)
        schedule = _turns([slot for cell in self.cells for slot in cell.slots], self.adapter.draws)
        size = math.ceil((model.concurrency or self.adapter.concurrency) * generation.shard.rate_share)
        self._convoy = asyncio.Lock()
        self._workers = tuple(asyncio.create_task(self._work(client, schedule)) for _ in range(size))
        await asyncio.wait(self._workers)
        for worker in self._workers:
            if not worker.cancelled():
                worker.result()

    def stop(self, reason: str, abandon: bool = False) -> None:
        self.halt = self.halt or reason
        if self._client:
            self._client.closed = True
            on_wire = self._client.connection.on_wire
            if abandon and on_wire:
                log.warning(
                    "%s: gave up on %d unanswered, which may be billed.",
                    self.adapter.model.name,
                    len(on_wire),
                )
            for worker in self._workers:
                if worker is not asyncio.current_task() and (abandon or worker not in on_wire):
                    worker.cancel()

    async def _work(self, client: Client, schedule: Iterator[_Turn]) -> None:
        landing, capped = self.generation.landing, self.generation.budget.limit < math.inf
        try:
            for progress, slot, draws in schedule:
                self.progress = progress
                if capped and progress > self.generation.slowest() + _LEAD:
                    await self._wait_for_slowest(progress)
                while draws > 0 and slot.cell.allowance > 0 and not client.closed:
                    replies = await client.ask(slot.question, draws)
                    before = slot.valid
                    landing.append(self.intake.take(slot, replies))
                    draws -= slot.valid - before
                    if landing.failure:
                        raise landing.failure
                    self.check_replays()
                if client.closed:
                    return
                if slot.valid >= slot.wanted and not slot.cell.missing:
                    slot.cell.settled.set()
            self.progress = 1
        except Halt as halt:
            self.stop(str(halt))
        except Exception as error:
            self.generation.stop(str(error))
            raise

    async def _wait_for_slowest(self, progress: float) -> None:
        async with self._convoy:
            while progress > self.generation.slowest() + _LEAD:
                await asyncio.sleep(0.02)


def _turns(slots: list[Slot], draws: int) -> Iterator[_Turn]:
    """Round by round, so that the slots that are furthest behind go first."""
    starts, most = [(slot, slot.valid) for slot in slots], max(slot.wanted for slot in slots)
    for done in range(most):
        for slot, start in starts:
            if start <= done < slot.wanted and (done - start) % draws == 0:
                yield done / most, slot, min(draws, slot.wanted - done)
