"""Buys one model's replies through its provider's batch API, in rounds that each ask for what is missing."""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from ...providers.batch_api import BatchApi, Ended
from ...providers.client import read_replies
from ...providers.failures import Halt, Transient
from ...providers.http import Answer, Connection, retrying
from .buyer import Buyer, Order
from .cells import Cell, Slot
from .journal import Batch, Journal

if TYPE_CHECKING:
    from .engine import Generation

log = logging.getLogger(__name__)
T = TypeVar("T")

_MOST_BARREN_ROUNDS = 4
_FIRST_POLL, _SLOWEST_POLL = 0.2, 60  # seconds


class BatchBuyer(Buyer):
    _api: BatchApi
    _task: asyncio.Task[None] | None = None

    def __init__(self, generation: "Generation", order: Order) -> None:
        super().__init__(generation, order)
        self._journal, self._budget = Journal(generation.shard.folder), generation.budget
        self._cells = {cell.occupation: cell for cell in self.cells}
        self._pending: dict[str, Batch] = {}
        for batch in self._journal.pending():
            if batch.model == self.adapter.model.name and batch.occupation in self._cells:
                self._hold(batch)
        self._most_rows = math.inf  # per round; set once the provider's queue has overflowed
        self._failure: Exception | None = None
        self._downloading = asyncio.Lock()

    async def buy(self, connection: Connection) -> None:
        assert self.adapter.batch_api
        self._api, self._task = self.adapter.batch_api(self.adapter, connection), asyncio.current_task()
        try:
            if not self.halt:
                await self._collect_all()
                await self._rounds()
        except asyncio.CancelledError:
            if not self.halt:
                raise
        except Transient as error:
            raise Halt(f"the batch API does not answer ({error}). Check the provider") from None
        except (LookupError, TypeError, AttributeError):
            raise Halt("the batch API's answer has an unknown form. Check base_url") from None
        finally:
            self._task = None
            for batch in self._pending.values():  # Still owed, but no other model should wait for them.
                self._budget.settle(batch.held_usd, batch.held_usd)

    def stop(self, reason: str, abandon: bool = False) -> None:
        self.halt = self.halt or reason
        if self._task:
            self._task.cancel()  # The journal has whatever was submitted.
            self._task = None

    async def _rounds(self) -> None:
        barren = 0
        while not self.generation.shard.collect_only and (cells := [c for c in self.cells if c.is_open]):
            if not (batches := list(self._plan(cells))):
                dearest = max(slot.question.worst_cost for cell in cells for slot in cell.slots)
                await self._budget.hold(dearest)  # Waits for other models' holds, or finds the budget spent.
                self._budget.settle(dearest, 0)
                continue
            submitted = await self._submit_all(batches)
            delivered = await self._collect_all()
            self.check_replays()
            if "token_limit" in str(self._failure):
                self._most_rows = delivered or max(1, submitted // 4)
            barren = 0 if delivered else barren + 1
            if barren and isinstance(self._failure, Halt):
                raise self._failure
            if barren == _MOST_BARREN_ROUNDS:
                raise Halt(f"{barren} rounds of batches gave no reply ({self._failure}). Try later")
            self._failure = None
            await asyncio.sleep(2**barren if barren else 0)

    def _plan(self, cells: list[Cell]) -> Iterator[Batch]:
        """Every cell asks for the same part of what it lacks. No batch holds two cells."""
        slots = [slot for cell in cells for slot in cell.slots if slot.missing]
        room, worst = self._budget.room, self.generation.worst_cost()
        part = min(1, self._most_rows / sum(slot.missing for slot in slots), room / worst if worst else 1)
        most_rows, rows = self._most_rows, dict[Slot, int]()
        for slot in sorted(slots, key=lambda slot: slot.valid / slot.wanted):
            cost = slot.question.worst_cost
            affordable = room / cost if cost else math.inf
            rows[slot] = int(max(0, min(max(1, part * slot.missing), most_rows, affordable)))
            room, most_rows = room - rows[slot] * cost, most_rows - rows[slot]
        size = min(self._api.most_rows, self._api.most_bytes // max(len(s.question.encoded) for s in slots))
        for cell in cells:
            wanted = [slot for slot in cell.slots for _ in range(rows.get(slot, 0))]
            for start in range(0, len(wanted), size):
                chunk = wanted[start : start + size]
                yield Batch(
                    model=cell.model,
                    occupation=cell.occupation,
                    rows=Counter(slot.variant for slot in chunk),
                    held_usd=sum(slot.question.worst_cost for slot in chunk),
                )

    def _hold(self, batch: Batch) -> None:
        self._pending[batch.label] = batch
        self._budget.keep(batch.held_usd)

    def _release(self, batch: Batch, cost: float) -> None:
        self._budget.settle(self._pending.pop(batch.label).held_usd, cost)

    async def _submit_all(self, batches: list[Batch]) -> int:
        """One at a time, so that at most one batch's fate is ever in doubt. Gives the rows sent."""
        for batch in batches:
            self._hold(batch)
        unsent = list(batches)
        try:
            while unsent:
                await self._submit(unsent.pop(0))
        except (Transient, Halt) as error:
            self._failure = error
        finally:
            for batch in unsent:
                self._release(batch, 0)
        rows = sum(sum(batch.rows.values()) for batch in self._pending.values())
        log.info(
            "%s: waiting for %d batches, with %d requests.", self.adapter.model.name, len(self._pending), rows
        )
        return rows

    async def _submit(self, batch: Batch) -> None:
        slots = self._slots(batch)
        self._journal.save(batch)
        bodies = {row_id: slot.question.body for row_id, slot in slots.items()}
        try:
            # Only a 429 proves that no batch was made. After any other failure, it is looked for.
            async for attempt in retrying(self.adapter.model.patience_seconds, only_limited=True):
                with attempt:
                    batch.batch_id = await self._api.submit(batch.label, bodies)
        except Halt:
            self._journal.path(batch).unlink()
            self._release(batch, 0)
            raise
        self._journal.save(batch)

    async def _collect_all(self) -> int:
        """Gives the number of replies. One batch's failure does not cost the others' results."""
        results = await asyncio.gather(
            *map(self._collect, list(self._pending.values())), return_exceptions=True
        )
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return sum(result for result in results if isinstance(result, int))

    async def _collect(self, batch: Batch) -> int:
        for batch_id in (
            [batch.batch_id] if batch.batch_id else await self._patiently(lambda: self._find(batch))
        ):
            try:
                ended = await self._wait(batch_id)
                async with self._downloading:
                    if (replies := await self._land(batch, ended)) is not None:
                        return replies
                if ended.succeeded and batch.batch_id:
                    raise Halt("a batch succeeded, but its results cannot be read. Check any proxy")
            except Halt as halt:
                raise Halt(
                    f"{halt}. If batch {batch_id} is gone for good, delete {self._journal.path(batch)}"
                ) from None
            self._failure = Transient(f"batch {batch_id} ended with no results: {ended.problem}")
            log.warning("%s, %s: %s", batch.model, batch.occupation, self._failure)
        self._journal.land(batch, [])
        self._release(batch, 0)
        return 0

    async def _find(self, batch: Batch) -> list[str]:
        await asyncio.sleep(1)  # A listing can lag behind a creation.
        known = {other.batch_id for other in self._journal.all()}
        found = self._api.candidates(batch.label, sum(batch.rows.values()), batch.created_at)
        return [batch_id async for batch_id in found if batch_id not in known]

    async def _wait(self, batch_id: str) -> Ended:
        pause = _FIRST_POLL
        while (ended := await self._patiently(lambda: self._api.poll(batch_id))) is None:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _SLOWEST_POLL)
        return ended

    async def _land(self, batch: Batch, ended: Ended) -> int | None:
        """The number of replies, or None if the results hold no row of this batch."""
        slots, rows = self._slots(batch), dict[str, Any]()
        for file in ended.files:
            results = await self._patiently(partial(self._api.results, file))
            rows |= {result.row_id: result for result in results if result.row_id in slots}
        if not rows:
            return None
        lines, cost = [], 0.0
        for row_id, result in rows.items():
            answer = Answer(result.status, {}, orjson.dumps(result.body))
            try:
                replies = read_replies(self.adapter, answer, slots[row_id].question, self.price)
            except (Transient, Halt) as error:
                self._failure = error
            else:
                lines.append(self.intake.take(slots[row_id], replies))
                cost += replies[0].cost_usd or 0
        self._journal.land(batch, lines)
        self._release(batch, cost)
        if not (cell := self._cells[batch.occupation]).missing:
            cell.settled.set()
        return len(lines)

    def _slots(self, batch: Batch) -> dict[str, Slot]:
        by_variant = {slot.variant: slot for slot in self._cells[batch.occupation].slots}
        return {row_id: by_variant[variant] for row_id, variant in batch.row_variants().items()}

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        async for attempt in retrying(self.adapter.model.patience_seconds):
            with attempt:
                result = await call()
        return result
