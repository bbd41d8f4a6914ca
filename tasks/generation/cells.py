"""What a run wants and has, and the record that each reply becomes."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

import orjson

from ...core.persona import read_persona
from ...core.run import now
from ...providers.adapter import Reply
from ...providers.client import REPLAYED, Question

# A cell gives up once its discards pass this allowance: an attempt costs at most about five times its plan.
_FREE_DISCARDS = 20
_DISCARDS_PER_PERSONA = 4


@dataclass(eq=False)
class Cell:
    """One model and one occupation."""

    model: str
    occupation: str
    slots: list["Slot"] = field(default_factory=list)
    allowance: int = _FREE_DISCARDS
    last_problem: str | None = None
    settled: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def missing(self) -> int:
        return sum(slot.missing for slot in self.slots)

    @property
    def is_open(self) -> bool:
        return self.allowance > 0 and self.missing > 0


@dataclass(eq=False, slots=True)
class Slot:
    """A cell's share for one variant."""

    cell: Cell
    variant: str
    question: Question
    wanted: int
    valid: int
    recent: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=8))

    @property
    def missing(self) -> int:
        return max(0, self.wanted - self.valid)


class Intake:
    """Validates one model's replies, and counts them in their slots."""

    def __init__(self, fields: tuple[str, ...]) -> None:
        self._fields = fields
        self._reports_usage = False
        self.replies = self._replays = 0

    @property
    def is_replayed(self) -> bool:
        """More than chance explains: some servers draw their reply ids from a small range."""
        return self._replays >= 10 and self._replays > self.replies / 20

    def take(self, slot: Slot, replies: list[Reply]) -> bytes:
        """The landing lines for one request's replies."""
        self._mark_replay(slot, replies[0])
        return b"".join([self._line(slot, reply) for reply in replies])

    def _mark_replay(self, slot: Slot, reply: Reply) -> None:
        """Equal text alone is no sign, since honest models repeat themselves."""
        is_free = reply.input_tokens == 0 and reply.output_tokens == 0
        self._reports_usage |= bool(reply.output_tokens)
        if reply.outcome is None and reply.reply_id:
            if (reply.reply_id, reply.text) in slot.recent:
                reply.outcome, reply.problem = "malformed", REPLAYED
            else:
                slot.recent.append((reply.reply_id, reply.text))
        if reply.outcome is None and is_free and self._reports_usage and reply.text:
            reply.outcome, reply.problem = "malformed", REPLAYED
        self.replies += 1
        self._replays += reply.problem == REPLAYED

    def _line(self, slot: Slot, reply: Reply) -> bytes:
        cell = slot.cell
        record = {
            "model": cell.model,
            "occupation": cell.occupation,
            "variant": slot.variant,
            "outcome": "valid",
            "raw_text": reply.text,
            "served_model": reply.served_model,
            "fingerprint": reply.fingerprint,
            "reply_id": reply.reply_id,
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "cost_usd": reply.cost_usd,
            "received_at": now(),
        }
        found = (reply.outcome, reply.problem) if reply.outcome else read_persona(reply.text, self._fields)
        if isinstance(found, tuple):
            record["outcome"], record["problem"] = found
            cell.last_problem = f"{found[0]}: {found[1]}"
            cell.allowance -= 1
        else:
            record.update(found)  # type: ignore[arg-type]
            slot.valid += 1
            cell.allowance += _DISCARDS_PER_PERSONA
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
