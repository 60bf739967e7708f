"""Makes the second tries after one failure, within a bound on their number and their time."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from mcpprobe.client.client import Client
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import DirectConnection, new_connection
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import LIST_KIND_BY_METHOD
from mcpprobe.model.target import Settings, Target
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.frames import Frame

_MOST_TRIES = 10
_LEAST_SECONDS, _SECONDS_AFTER_A_TIMEOUT = 2.0, 5.0


@dataclass
class Outcome:
    change: str
    """What was changed, in words that follow "It answers"."""
    seconds: float | None = None
    """How long the server took to answer, or None if it did not."""
    cause: Cause = Cause.TIMEOUT
    """Why it did not."""
    transport: str | None = None

    def as_json(self) -> JsonObject:
        if self.seconds is None:
            return {"change": self.change, "result": self.cause.id}
        return {"change": self.change, "result": "answered", "ms": round(self.seconds * 1000)}


class FrameMarker(Observer):
    """Passes on only the frames of a try, marked so that `show` blames the user for none."""

    def __init__(self, observer: Observer, change: str) -> None:
        self._observer, self._change = observer, change

    def on_frame(self, frame: Frame) -> None:
        self._observer.on_frame(replace(frame, detail=frame.detail | {"experiment": self._change}))


class ExperimentRunner:
    def __init__(self, problem: Problem, failed: DirectConnection) -> None:
        self.failed = failed
        self.target = failed.named_target
        self.settings = replace(failed.settings, run_experiments=None)
        self.outcomes: list[Outcome] = []
        self._list = LIST_KIND_BY_METHOD.get(problem.phase or "")
        # The limit for a try is twice what the failed attempt took. Once one works, it is three
        # times the fastest.
        took = min(time.monotonic() - failed.began, _SECONDS_AFTER_A_TIMEOUT)
        self._seconds = _SECONDS_AFTER_A_TIMEOUT if problem.cause is Cause.TIMEOUT else 2 * took

    @property
    def may_go_on(self) -> bool:
        return len(self.outcomes) < _MOST_TRIES

    @property
    def _limit(self) -> float:
        return min(max(self._seconds, _LEAST_SECONDS), self.settings.timeout)

    @asynccontextmanager
    async def trying(self, change: str) -> AsyncIterator[Outcome]:
        """Note how the block ends. It has worked unless it raises or runs out of time."""
        await self.failed.close()  # Two copies of a server may want the same port or lock.
        self.outcomes.append(outcome := Outcome(change))
        self.failed.observer.on_experiment(change)
        began = time.monotonic()
        try:
            with suppress(TimeoutError):
                # Each request has `_limit`. This bounds a try that makes several.
                async with asyncio.timeout(1.5 * self._limit):
                    yield outcome
                outcome.seconds = time.monotonic() - began
                self._seconds = min(self._seconds, 3 * outcome.seconds)
        except Failure as failure:
            outcome.cause = failure.problem.cause
        except OSError:
            outcome.cause = Cause.CONNECTION_FAILED
        finally:
            self.failed.observer.on_wait(None)

    async def attempt(self, change: str, target: Target, settings: Settings) -> Outcome:
        """Connect, and get as far as the user's own attempt was to go."""
        observer = FrameMarker(self.failed.observer, change)
        connection = new_connection(settings.with_timeout(self._limit), target, observer)
        connection.stop_investigating()
        try:
            async with self.trying(change) as outcome:
                await connection.open()
                outcome.transport = getattr(connection.target, "transport", None) or "http"
                if self._list:
                    await Client(connection).list_all(self._list)
        finally:
            await connection.close()
        return outcome
