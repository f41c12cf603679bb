"""How `guard batch` scales to two cores, and its memory over a million requests of the corpus.

Usage: batch.py GUARD [COUNT], on Linux.
"""

import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CRATE = Path(__file__).parents[1] / "crates/smtguard"
# No solver settles it, so it takes its whole budget.
SLOW = {"xlen": 64, "ensures": ["u(a0) * u(a1) != 7191331293768782161 * 5708503867938679009"]}


def quick_requests(guard: str) -> list[str]:
    """Those of the corpus that take under 2 ms, in a fixed shuffled order. Some of them use the solver."""
    cases = [
        json.loads(line)
        for file in sorted(CRATE.glob("tests/corpus/*.jsonl"))
        for line in file.read_text().splitlines()
    ]
    lines = [
        json.dumps({key: case[key] for key in case if key != "expect"} | {"budget_ms": 200}) + "\n" for case in cases
    ]
    done = subprocess.run(
        [guard, "batch", "--jobs", "1"], input="".join(lines), text=True, capture_output=True, check=True
    )
    times = [json.loads(line)["micros"] for line in done.stdout.split("\n")[:-1]]
    quick = [line for line, micros in zip(lines, times, strict=True) if micros < 2000]
    random.Random(1).shuffle(quick)
    return quick


def seconds(guard: str, file: Path, lines: list[str], jobs: int) -> float:
    file.write_text("".join(lines))
    started = time.perf_counter()
    subprocess.run([guard, "batch", "--jobs", str(jobs), file], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def megabytes(process: int) -> list[int]:
    """The resident memory of a process, and of its children together."""

    def resident(number: int | str) -> int:
        return int(Path(f"/proc/{number}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    children = [
        child for task in Path(f"/proc/{process}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return [resident(process) >> 20, sum(map(resident, children)) >> 20]


def main(guard: str, count: int, file: Path) -> None:
    mixed = quick_requests(guard)
    shell = [line for line in mixed if '"kind": "cli"' in line]
    for name, lines in ("mixed", mixed * 8), ("shell", shell * 200):
        ratios = [seconds(guard, file, lines, 1) / seconds(guard, file, lines, 2) for _ in range(5)]
        print(f"{len(lines)} {name} requests: two jobs give {statistics.median(ratios):.2f} times one")
    alone = seconds(guard, file, mixed * 16, 1)
    slow = json.dumps({"kind": "riscv", "artifact": "nop", "spec": SLOW, "budget_ms": int(1000 * alone)}) + "\n"
    behind = seconds(guard, file, [slow, *mixed * 16], 2)
    print(f"{alone:.1f} s of requests behind one that takes as long: {behind:.1f} s with two jobs")

    file.write_text("".join(itertools.islice(itertools.cycle(mixed), count)))
    with subprocess.Popen([guard, "batch", "--jobs", "2", file], stdout=subprocess.PIPE) as batch:
        started = time.perf_counter()
        for number, _ in enumerate(batch.stdout or ()):
            if number % (count // 10) == count // 20:
                print(f"after {number} requests: guard and its solvers hold {megabytes(batch.pid)} MB", flush=True)
    print(f"{number + 1} reports of {len(mixed)} different requests in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    guard_path = os.path.abspath(sys.argv[1])
    # The corpus names files from here.
    os.chdir(CRATE)
    with tempfile.TemporaryDirectory() as folder:
        main(guard_path, int(sys.argv[2]) if sys.argv[2:] else 1_000_000, Path(folder, "requests.jsonl"))
