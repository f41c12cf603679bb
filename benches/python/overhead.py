"""What Python adds to a check, and how checks scale across two threads. Install a release wheel first.

Overhead is a call's wall time less the report's `micros`, which Rust measures around parsing and checking.
"""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import smtguard

Request = dict[str, Any]
ROUNDS = 7


def overhead(requests: list[Request]) -> tuple[float, float]:
    """The median microseconds of a check, and of what Python adds to it."""
    inside, added = [], []
    for request in requests * 200:
        started = time.perf_counter_ns()
        report = smtguard.verify(request["kind"], request["artifact"], request.get("spec"))
        wall = (time.perf_counter_ns() - started) / 1000
        inside.append(report.micros)
        added.append(wall - report.micros)
    return statistics.median(inside), statistics.median(added)


def seconds(requests: list[Request], threads: int) -> float:
    """The time that `threads` Python threads take, if each calls `verify` on an equal share."""

    def work(share: list[Request]) -> None:
        for request in share:
            smtguard.verify(request["kind"], request["artifact"], request.get("spec"))

    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(
            pool.map(
                work,
                [
                    requests[at * len(requests) // threads : (at + 1) * len(requests) // threads]
                    for at in range(threads)
                ],
            )
        )
    return time.perf_counter() - started


def main() -> None:
    print(f"{'kind':8}{'check µs':>10}{'added µs':>10}{'2 threads':>11}")
    files = sorted((Path(__file__).parents[2] / "examples").glob("*.jsonl"))
    kinds = {file.stem: [json.loads(line) for line in file.read_text().splitlines()] for file in files}
    for kind, requests in [*kinds.items(), ("all", [request for some in kinds.values() for request in some])]:
        inside, added = overhead(requests)
        load = requests * 2 * max(1, round(0.15 / seconds(requests * 10, 1) * 10))
        speedup = statistics.median(seconds(load, 1) / seconds(load, 2) for _ in range(ROUNDS))
        print(f"{kind:8}{inside:10.0f}{added:10.1f}{speedup:10.2f}x", flush=True)


if __name__ == "__main__":
    main()
