"""One model's connection: sends a request, and gives back an answer with the key removed."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_before_delay,
    wait_exponential_jitter,
)
from yarl import URL

from ..core.text import read_json
from .failures import Halt, Transient, classify

LONGEST_REPLY = 1 << 20
_SHORTEST_KEY = 8  # A shorter one is a dummy, and would match ordinary text.
_BACKOFF = wait_exponential_jitter(initial=0.25, max=30, jitter=0.25)


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def failure(self) -> Exception:
        return classify(
            self.status, self.headers, read_json(self.body), self.body[:20_000].decode(errors="replace")
        )


def retrying(patience: float | None = None, only_limited: bool = False) -> AsyncRetrying:
    """Waits as long as the provider asks, or else backs off."""

    def wait(state: RetryCallState) -> float:
        hint = getattr(state.outcome and state.outcome.exception(), "wait", None)
        return hint or _BACKOFF(state)

    again = retry_if_exception(
        lambda error: isinstance(error, Transient) and (error.limited or not only_limited)
    )
    policy = AsyncRetrying(wait=wait, retry=again, reraise=True)
    return policy if patience is None else policy.copy(stop=stop_before_delay(patience))


class Connection:
    def __init__(self, session: aiohttp.ClientSession, address: URL, key: str) -> None:
        self.on_wire: dict[asyncio.Task[Any], float] = {}  # who awaits an answer, and since when
        self._session, self._loop = session, asyncio.get_running_loop()
        self._key = key.encode() if len(key) >= _SHORTEST_KEY else None
        # Looked up once: aiohttp's own `trust_env` does it in a thread for every request.
        direct = address.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(address.host or "")
        self._proxy = None if direct else getproxies().get(address.scheme)

    async def send(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        data: Any = None,
        longest: int = LONGEST_REPLY,
    ) -> Answer:
        """Stops reading once the body is past `longest` bytes."""
        task = asyncio.current_task(self._loop)
        assert task
        self.on_wire[task], response = self._loop.time(), None
        try:
            # A redirect would carry the key to another host.
            response = await self._session.request(
                method, url, data=data, headers=headers, proxy=self._proxy, allow_redirects=False
            )
            chunks, size = [], 0
            while size <= longest and (chunk := await response.content.readany()):
                chunks.append(chunk)
                size += len(chunk)
        except asyncio.CancelledError:
            if task in self.on_wire or task.uncancel():  # Someone other than `expire` asked for it.
                raise
            raise Transient("no whole answer within timeout_seconds", billed=True) from None
        except aiohttp.ClientSSLError as error:
            raise Halt(
                f"TLS to {url.host} failed ({error.os_error}). Check base_url and certificates"
            ) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise Transient(f"cannot connect to {url.host}:{url.port}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only the kind: the text of some of these quotes what was sent or received.
            raise Transient(f"no whole answer ({type(error).__name__})", billed=True) from None
        finally:
            self.on_wire.pop(task, None)
            if response:
                response.release()
        body = b"".join(chunks)
        return Answer(
            response.status, response.headers, body.replace(self._key, b"[key]") if self._key else body
        )

    async def expire(self, timeout: float) -> None:
        """One timer for all requests: aiohttp's own, one for each, cost 7% of the CPU time."""
        while True:
            now = self._loop.time()
            for task in [task for task, since in self.on_wire.items() if now - since >= timeout]:
                del self.on_wire[task]
                task.cancel()
            await asyncio.sleep(min(self.on_wire.values(), default=now) + timeout - now)


@asynccontextmanager
async def connect(address: URL, key: str, timeout: float) -> AsyncIterator[Connection]:
    """`timeout` is for a whole answer, since a busy server can send blank lines for ever."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=30),
    ) as session:
        connection = Connection(session, address, key)
        expiring = asyncio.create_task(connection.expire(timeout))
        try:
            yield connection
        finally:
            expiring.cancel()
