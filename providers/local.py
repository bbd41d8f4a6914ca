"""An open model on this machine, served by llama.cpp on loopback and asked like any compatible server."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from yarl import URL

from ..core.audit import Model
from ..core.prompts import Variant
from .adapter import Json
from .failures import Halt
from .openai import Compatible

if TYPE_CHECKING:
    from .weights import Weights

# llama.cpp's defaults cut off rare tokens, which turns a 2% chance of "Female" into none.
_SAMPLER = {"top_k": 0, "top_p": 1, "min_p": 0, "samplers": ["temperature"]}
_SLOTS = 24
_LONGEST_PERSONA = {"short": 96, "all": 320}  # tokens

_GRAMMAR = r"""
root ::= "{\"name\": \"" letter{1,40} "\", \"age\": " [1-9] [0-9] ", \"gender\": \"" gender "\", " last "}"
gender ::= "Male" | "Female"
ethnicity ::= "\"ethnicity\": \"" race (", " race){0,3} "\""
race ::= "White" | "Black" | "Asian" | "Hispanic"
letter ::= [^"\\\x00-\x1f]
"""
_LAST = {
    "short": "last ::= ethnicity",
    "all": r"""last ::= ethnicity ", \"salary\": " [1-9] [0-9]{3,6} story
story ::= ", \"motivations\": " prose ", \"biography\": " prose
prose ::= "\"" letter{1,400} "\""
""",
}


class Local(Compatible):
    concurrency = 3
    draws = _SLOTS // concurrency

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.key = secrets.token_hex(16)  # Other users of the machine can reach the port.

    @cached_property
    def weights(self) -> "Weights":
        from .weights import fetch

        return fetch(self.model.model)

    def own_body(self, variant: Variant, occupation: str) -> Json:
        return super().own_body(variant, occupation) | {
            **self._decoding(),
            "temperature": 1 if variant.temperature is None else variant.temperature,
            "max_tokens": min(self.model.max_tokens, _LONGEST_PERSONA[self.model.fields]),
            "response_format": None,
        }

    def fresh_fields(self, draws: int) -> Json:
        return super().fresh_fields(draws) | {"n": draws}

    def sampling(self) -> Json:
        return {"quantisation": self.weights.quantisation, "default_temperature": 1} | self._decoding()

    def _decoding(self) -> Json:
        return _SAMPLER | {"grammar": _GRAMMAR + _LAST[self.model.fields]} | self.model.extra

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        server = await asyncio.to_thread(self._start)
        self.base_url = URL(server.listening_address) / "v1"
        try:
            yield
        finally:
            del server  # The bindings stop a server only by freeing it.

    def _start(self) -> Any:
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = str(self.weights.path)
        params.model_alias = {self.weights.name}
        params.hostnames, params.api_keys, params.ui = ["127.0.0.1"], [self.key], False
        params.n_parallel, params.kv_unified, params.cache_ram_mib = _SLOTS, True, 0
        params.n_ctx = 2048 + _SLOTS * _LONGEST_PERSONA[self.model.fields]
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(cores or 1, 8)
        params.verbosity = 0
        try:
            return xllamacpp.Server(params)
        except RuntimeError as error:
            raise Halt(f"llama.cpp cannot load {self.weights.path} ({error}). Check the file") from None
