"""Limits how often one address may try to sign in, and how much one caller may have computed."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from cachetools import TTLCache
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from evohedra.accounts.callers import Caller
from evohedra_schemas.errors import StoreError

WRONG_TOKENS = RateLimitItemPerMinute(20)
SIGN_INS = RateLimitItemPerMinute(120)
"""Through a provider. A whole building may share one address."""
COSTLY_REQUESTS = RateLimitItemPerMinute(300)
COSTLY_AT_ONCE = 4
"""Further ones wait, so that one caller cannot take all the threads."""


class TooOftenError(StoreError):
    def __init__(self, what: str, seconds: int) -> None:
        super().__init__(f"There have been too many {what}. Try again in {seconds} s.")
        self.seconds = seconds


class Rates:
    """Each server counts for itself."""

    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())
        self._wrong: TTLCache[int, bool] = TTLCache(10_000, 3600)
        self._lock = threading.Lock()
        self._running = WeakValueDictionary[str, asyncio.Semaphore]()

    def allow_guess(self, address: str) -> None:
        if not self._limiter.test(WRONG_TOKENS, address):
            raise self._too_often(WRONG_TOKENS, address, "wrong tokens from your address")

    def note_wrong(self, address: str, token: str) -> None:
        """A robot that repeats a revoked token is not guessing."""
        with self._lock:
            if hash(token) not in self._wrong:
                self._wrong[hash(token)] = True
                self._limiter.hit(WRONG_TOKENS, address)

    def sign_in(self, address: str) -> None:
        if not self._limiter.hit(SIGN_INS, address):
            raise self._too_often(SIGN_INS, address, "sign-ins from your address")

    @contextlib.asynccontextmanager
    async def costly(self, caller: Caller) -> AsyncIterator[None]:
        """Whoever has the server's token, or has started it, is not limited."""
        key = caller.user or (caller.token and caller.token.id)
        if not key:
            yield
            return
        if not self._limiter.hit(COSTLY_REQUESTS, key):
            raise self._too_often(COSTLY_REQUESTS, key, "costly requests of yours")
        async with self._running.setdefault(key, asyncio.Semaphore(COSTLY_AT_ONCE)):
            yield

    def _too_often(self, limit: RateLimitItem, key: str, what: str) -> TooOftenError:
        free_at = self._limiter.get_window_stats(limit, key).reset_time
        return TooOftenError(what, max(math.ceil(free_at - time.time()), 1))
