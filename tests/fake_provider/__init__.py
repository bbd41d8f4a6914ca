"""A scriptable provider on loopback that speaks every wire format, live and in batches."""

from .limits import Limit
from .server import FakeProvider, error, persona
from .wire import Ask, Say

__all__ = ["Ask", "FakeProvider", "Limit", "Say", "error", "persona"]
