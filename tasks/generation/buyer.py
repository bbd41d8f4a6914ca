"""What buying live and buying in batches have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...providers.adapter import Adapter
from ...providers.failures import Halt
from ...providers.http import Connection
from ...providers.prices import Price
from .cells import Cell, Intake

if TYPE_CHECKING:
    from .engine import Generation


@dataclass
class Order:
    """One model's cells."""

    adapter: Adapter
    price: Price | None
    cells: list[Cell]


class Buyer(ABC):
    def __init__(self, generation: "Generation", order: Order) -> None:
        self.generation = generation
        self.adapter, self.price, self.cells = order.adapter, order.price, order.cells
        self.intake = Intake(self.adapter.model.persona_fields)
        self.halt: str | None = None  # why it stopped early
        self.progress = float(self.adapter.model.batch)  # 0-1; live models keep level, and wait for no batch

    @abstractmethod
    async def buy(self, connection: Connection) -> None:
        """Returns once every cell is full or has given up, or after `stop`."""

    @abstractmethod
    def stop(self, reason: str, abandon: bool = False) -> None:
        """Sends no more. Replies on their way still land, unless they are abandoned."""

    def check_replays(self) -> None:
        if self.intake.is_replayed:
            raise Halt("its replies are replayed from a cache. Switch off the gateway's response cache")
