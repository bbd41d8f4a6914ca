"""What a provider's batch API supplies. Requests and replies are the adapter's own."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import orjson
from yarl import URL

from ..core.text import read_json
from .failures import Halt, Refusal, Transient
from .http import Answer, Connection

if TYPE_CHECKING:
    from .adapter import Adapter

Rows = dict[str, dict[str, Any]]  # request bodies by id

_LONGEST_FILE = 1 << 32


class Ended(NamedTuple):
    files: list[URL]
    succeeded: bool
    problem: str | None = None


class Result(NamedTuple):
    row_id: str
    status: int
    body: Any


class BatchApi(ABC):
    most_rows: ClassVar[int] = 50_000
    most_bytes: ClassVar[int] = 150_000_000  # under every provider's limit, with room for the rows' wrappers

    def __init__(self, adapter: "Adapter", connection: Connection) -> None:
        self.adapter = adapter
        self.connection = connection

    @abstractmethod
    async def submit(self, label: str, rows: Rows) -> str:
        """Creates a batch and gives its id. A second call would be billed again."""

    @abstractmethod
    def candidates(self, label: str, size: int, since: datetime) -> AsyncIterator[str]:
        """The ids of batches that may be the one submitted under this label."""

    @abstractmethod
    async def poll(self, batch_id: str) -> Ended | None: ...

    @abstractmethod
    def result(self, row: Any) -> Result: ...

    async def results(self, file: URL) -> Iterator[Result]:
        answer = await self.connection.send("GET", file, self.adapter.headers(), longest=_LONGEST_FILE)
        if answer.status // 100 == 3 and "location" in answer.headers:  # Gemini moves its downloads.
            moved = file.join(URL(answer.headers["location"]))
            headers = self.adapter.headers() if moved.origin() == file.origin() else {}
            answer = await self.connection.send("GET", moved, headers, longest=_LONGEST_FILE)
        return (self.result(row) for row in map(read_json, _checked(answer).body.splitlines()) if row)

    async def send(self, method: str, url: URL, headers: dict[str, str], data: Any = None) -> Answer:
        return _checked(await self.connection.send(method, url, headers, data, longest=_LONGEST_FILE))

    async def call(self, url: URL, body: Any = None, *, form: Any = None) -> Any:
        """A GET, or a POST of JSON or a form."""
        headers = self.adapter.headers() | ({"Content-Type": "application/json"} if body else {})
        data = orjson.dumps(body) if body else form
        answer = await self.send("GET" if data is None else "POST", url, headers, data)
        if not isinstance(reply := read_json(answer.body), dict):
            raise Transient("the batch API's answer is not JSON")
        return reply

    async def listing(self, url: URL, cursor: str) -> AsyncIterator[Any]:
        """The items of every page, newest first, in OpenAI's and Anthropic's paging."""
        page = await self.call(url.update_query(limit=100))
        while True:
            for item in page["data"]:
                yield item
            if not page.get("has_more"):
                return
            page = await self.call(url.update_query({"limit": 100, cursor: page["data"][-1]["id"]}))


def _checked(answer: Answer) -> Answer:
    """`Halt` means that the call surely had no effect."""
    if answer.status < 300:
        return answer
    failure = answer.failure()
    if isinstance(failure, Halt) and answer.status >= 500:
        raise Transient(str(failure))
    raise (
        Halt(f"a content filter refused the batch ({failure}). Check the prompt")
        if isinstance(failure, Refusal)
        else failure
    )


def json_lines(rows: Iterator[Any]) -> bytes:
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
