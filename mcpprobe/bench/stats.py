"""What a run of `bench` has measured, in memory that does not grow with the number of calls."""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field

from mcpprobe.client.client import Call
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject

_MOST_KINDS = 10
_GROWTH = math.log(1.01)
"""Each bucket is 1% wider than the last, so its middle is within 0.5% of all that it holds."""
_SHORTEST = 1e-9


class Latencies:
    """Durations in seconds, counted in logarithmic buckets. `least` and `most` are exact."""

    def __init__(self) -> None:
        self.count, self.least, self.most = 0, math.inf, 0.0
        self._buckets: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        seconds = max(seconds, _SHORTEST)
        self.count += 1
        self.least, self.most = min(self.least, seconds), max(self.most, seconds)
        self._buckets[math.floor(math.log(seconds) / _GROWTH)] += 1

    def percentile(self, percent: int, *, failed: int = 0) -> float:
        """Return a percentile by the nearest-rank method. Failed calls rank as infinitely slow."""
        rank = math.ceil(percent * (self.count + failed) / 100)
        if rank > self.count:
            return math.inf
        if rank == self.count:
            return self.most
        for bucket in sorted(self._buckets):
            if (rank := rank - self._buckets[bucket]) <= 0:
                break
        return self._middle(bucket)

    def histogram(self, rows: int) -> list[tuple[float, int]]:
        """Return each row's upper edge and count, on a logarithmic scale of whole buckets."""
        first, last = min(self._buckets), max(self._buckets)
        step = math.ceil((last + 1 - first) / rows)
        edges = range(first + step, last + step + 1, step)
        counts = [0] * len(edges)
        for bucket, count in self._buckets.items():
            counts[bisect_right(edges, bucket)] += count
        tops = [min(math.exp(edge * _GROWTH), self.most) for edge in edges]
        return list(zip(tops, counts, strict=True))

    def _middle(self, bucket: int) -> float:
        return min(max(math.exp((bucket + 0.5) * _GROWTH), self.least), self.most)


@dataclass
class LoadStats:
    latencies: Latencies = field(default_factory=Latencies)
    """Only the calls that succeeded are timed."""
    seconds: float = 0
    tool_errors: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, Problem] = field(default_factory=dict)
    first_tool_error: Call | None = None
    first_success: Call | None = None

    @property
    def ok(self) -> int:
        return self.latencies.count

    @property
    def calls(self) -> int:
        return self.ok + self.tool_errors + self.errors.total()

    @property
    def failed(self) -> int:
        return self.calls - self.ok

    @property
    def per_second(self) -> float:
        return self.calls / self.seconds if self.seconds else 0

    def add_result(self, call: Call, seconds: float) -> None:
        if call.result.get("isError"):
            self.tool_errors += 1
            self.first_tool_error = self.first_tool_error or call
        else:
            self.latencies.add(seconds)
            self.first_success = self.first_success or call

    def add_error(self, problem: Problem) -> None:
        kind = problem.cause.id
        numbers = {Cause.RPC_ERROR: problem.code, Cause.HTTP_STATUS: problem.http_status}
        if (number := numbers.get(problem.cause)) is not None:
            numbered = f"{kind} {words.brief(number, 12)}"
            if numbered in self.errors or len(self.errors) < _MOST_KINDS:
                kind = numbered
        self.errors[kind] += 1
        self.first_errors.setdefault(kind, problem)

    def latency_ms(self) -> dict[str, float | None]:
        times, names = self.latencies, ("min", "p50", "p95", "p99", "max")
        if not self.ok:
            return dict.fromkeys(names)
        figures = times.least, *map(times.percentile, (50, 95, 99)), times.most
        return {name: round(each * 1000, 3) for name, each in zip(names, figures, strict=True)}

    def p95_of_all_calls(self) -> float:
        """Return the milliseconds that `--max-p95` limits, which are infinite if over 5% failed."""
        return round(self.latencies.percentile(95, failed=self.failed) * 1000, 3)

    def meets_p95(self, most_ms: float) -> bool:
        return math.isfinite(p95 := self.p95_of_all_calls()) and p95 <= most_ms

    def to_json(self) -> JsonObject:
        return {
            "calls": self.calls,
            "ok": self.ok,
            "toolErrors": self.tool_errors,
            "errors": self.errors.total(),
            "perSecond": round(self.per_second, 2),
            "latencyMs": self.latency_ms(),
        }
