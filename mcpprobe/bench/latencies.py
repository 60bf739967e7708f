"""Percentiles of any number of times, in flat memory."""

import math
from bisect import bisect_right
from collections import Counter

_GROWTH = math.log(1.01)
"""Each bucket is 1% wider than the last, so its middle is within 0.5% of all that it holds."""
_SHORTEST = 1e-9


class Latencies:
    """In seconds. `least` and `most` are exact."""

    def __init__(self) -> None:
        self.count, self.least, self.most = 0, math.inf, 0.0
        self._buckets: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        seconds = max(seconds, _SHORTEST)
        self.count += 1
        self.least, self.most = min(self.least, seconds), max(self.most, seconds)
        self._buckets[math.floor(math.log(seconds) / _GROWTH)] += 1

    def percentile(self, percent: int) -> float:
        """By nearest rank."""
        rank = math.ceil(percent * self.count / 100)
        if rank == self.count:
            return self.most
        for bucket in sorted(self._buckets):
            if (rank := rank - self._buckets[bucket]) <= 0:
                break
        return self._middle(bucket)

    def histogram(self, rows: int) -> list[tuple[float, int]]:
        """Each row's upper edge and count, on a logarithmic scale of whole buckets."""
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
