"""What a run of `bench` has measured. It does not grow with the number of calls."""

from collections import Counter
from dataclasses import dataclass, field

from mcpprobe.bench.latencies import Latencies
from mcpprobe.client.client import Call
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject

_MOST_KINDS = 10
_NUMBERED_BY = {Cause.RPC_ERROR: "code", Cause.HTTP_STATUS: "status"}


@dataclass
class LoadTally:
    latencies: Latencies = field(default_factory=Latencies)
    """Of the calls that succeeded."""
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
    def per_second(self) -> float:
        return self.calls / self.seconds if self.seconds else 0

    def add_result(self, made: Call, seconds: float) -> None:
        if made.result.get("isError"):
            self.tool_errors += 1
            self.first_tool_error = self.first_tool_error or made
        else:
            self.latencies.add(seconds)
            self.first_success = self.first_success or made

    def add_error(self, problem: Problem) -> None:
        kind = problem.cause.id
        number = problem.evidence.get(_NUMBERED_BY.get(problem.cause, ""))
        if isinstance(number, int):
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

    def to_json(self) -> JsonObject:
        return {
            "calls": self.calls,
            "ok": self.ok,
            "toolErrors": self.tool_errors,
            "errors": self.errors.total(),
            "perSecond": round(self.per_second, 2),
            "latencyMs": self.latency_ms(),
        }
