"""When the next request may go: GitHub's rate limits, and when to stop asking."""

import math
import sys
import threading
import time
from collections import Counter

from requests import Response

from ...domain import words
from ...domain.errors import CiwheelsError
from .. import http
from . import fields

LONGEST_WAIT = 60  # seconds; a rate limit that lasts longer ends the load with what it has
MOST_FAILURES = 8  # in a row, each after its retries, before a host counts as down


class Refusal(CiwheelsError):
    """Why a request failed, and what to do. The status is 429 for any rate limit."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.is_about_access = status in (401, 403, 429)  # so the next request would get it too


class Pace:
    """Shared by the threads of one load."""

    def __init__(self, advice: str) -> None:
        self._advice = advice  # how to get a higher limit, as the end of a sentence
        self._lock = threading.Lock()
        self._interrupted = threading.Event()
        self._remaining = math.inf  # of the hour's REST requests
        self._reset = 0
        self._resume = 0.0
        self._stopped: Refusal | None = None
        self._failures: Counter[str] = Counter()

    def take_turn(self, host: str, *, to_api: bool, rest: bool) -> None:
        """Wait until a request may go, or refuse it.

        It is `to_api` unless it follows a link elsewhere, and `rest` unless it is for GraphQL.
        """
        with self._lock:
            spent = rest and self._remaining <= 0
            wait = self._reset - time.time() + 1
            if rest:
                self._remaining -= 1
        if to_api and self._stopped:
            raise Refusal(str(self._stopped), self._stopped.status)
        if self._failures[host] >= MOST_FAILURES:
            raise Refusal(f"{host} keeps failing. Load it again later to resume.")
        if spent:
            self.hold(wait)
        # A signed link lasts a minute, so it cannot wait for the API's limit to lift.
        self._sleep(max(0, self._resume - time.monotonic()) if to_api else 0)

    def count(self, host: str, *, failed: bool) -> None:
        with self._lock:
            self._failures[host] = self._failures[host] + 1 if failed else 0

    def wait_for(self, response: Response, said: str, *, rest: bool) -> float | None:
        """How long GitHub wants us to wait, if this response is a rate limit."""
        remaining, reset, after = (
            fields.number(response.headers.get(name))
            for name in ("x-ratelimit-remaining", "x-ratelimit-reset", "retry-after")
        )
        if rest and remaining is not None and reset:
            with self._lock:  # answers arrive out of order, and others are in flight
                renewed = reset != self._reset
                self._remaining = remaining if renewed else min(self._remaining, remaining)
                self._reset = reset
        # GraphQL may report a limit with status 200.
        if after is not None and (not rest or response.status_code in (403, *http.PASSING)):
            return after
        if not rest and "secondary rate limit" in said:
            return 60
        if response.status_code not in (403, 429):
            return None
        if remaining == 0 and reset:
            # REST has an hourly budget apart from GraphQL's, and can stand in for it.
            return max(reset - time.time(), 0) + 1 if rest else None
        secondary = response.status_code == 429 or "rate limit" in said.lower() or "abuse" in said
        return 60 if secondary else None

    def hold(self, seconds: float, *, in_vain: bool = False) -> None:
        """Hold all requests back for a while, or give up if that is too long or `in_vain`."""
        if seconds > LONGEST_WAIT or in_vain:
            minutes = words.count(max(1, round(seconds / 60)), "minute")
            text = f"GitHub's rate limit is used up. Load it again in {minutes} to resume"
            raise self.stop(Refusal(f"{text}{self._advice}.", 429))
        with self._lock:
            if seconds > 2 and self._resume < time.monotonic():
                print(f"Waiting {words.duration(seconds)} for GitHub's rate limit", file=sys.stderr)
            self._remaining, self._reset = math.inf, 0
            self._resume = max(self._resume, time.monotonic() + seconds)

    def stop(self, refusal: Refusal) -> Refusal:
        """Give this answer to every later request to the API."""
        self._stopped = refusal
        return refusal

    def interrupt(self) -> None:
        self._interrupted.set()

    def _sleep(self, seconds: float) -> None:
        if self._interrupted.wait(seconds):
            raise Refusal("the load was interrupted. Load it again to resume.")
