"""Times answer checks beside Math-Verify, on the same solutions.

Usage: speed.py DATA_FOLDER [--profile NAME] [--show]

It needs `pip install math-verify`. The folder is as for accuracy.py. A record without an `answer` is compared with
its own last box, which times a hard answer that is right. Both sides get the best of five runs, parsing included.
"""

import argparse
import json
import re
import statistics
import subprocess
import time
from pathlib import Path

from math_verify import parse, parser, verify  # type: ignore[import-untyped, import-not-found, unused-ignore]

BOX = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})+)\}")


def cases(path: Path) -> list[list[str]]:
    """Gives the problem, solution and expected answer of each record that has one."""
    found = []
    for line in filter(None, path.read_text(encoding="utf-8").split("\n")):
        record = json.loads(line)
        solution = record.get("solution") or "\n".join(record["steps"])
        answers = [record["answer"]] if "answer" in record else BOX.findall(solution)[-1:]
        found += [[record["problem"], solution, answer] for answer in answers]
    return found


def peer(solution: str, answer: str) -> tuple[bool, float]:
    """Gives Math-Verify's verdict, and its time in microseconds with no parse of this pair in its cache."""
    times = []
    for _ in range(5):
        parser.parse_latex_cached.cache_clear()
        parser.parse_expr_cached.cache_clear()
        started = time.perf_counter()
        matches = bool(verify(parse(f"${answer}$" if re.search(r"[^\d.,-]", answer) else answer), parse(solution)))
        times.append(1e6 * (time.perf_counter() - started))
    return matches, min(times)


def main() -> None:
    """Prints a Markdown table of median times, with a row for each file."""
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--profile", default="release")
    options.add_argument("--show", action="store_true", help="list the answers on which the two disagree")
    args = options.parse_args()
    command = ["cargo", "bench", "-q", "--profile", args.profile, "-p", "smtguard-benches", "--bench", "time_answers"]
    print("| set | Math-Verify µs | answer only µs | whole trace µs | same verdict |\n|---|---|---|---|---|")
    for path in sorted(args.data.glob("traces-*.jsonl")):
        if not (rows := cases(path)):
            continue
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        done = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True)
        ours = [json.loads(line) for line in done.stdout.splitlines()]
        theirs = [peer(solution, answer) for _, solution, answer in rows]
        differing = [(row, our[0]) for row, our, their in zip(rows, ours, theirs, strict=True) if our[0] != their[0]]
        slow = statistics.median(their[1] for their in theirs)
        fast = [statistics.median(our[column] for our in ours) for column in (1, 2)]
        cells = " | ".join(f"{micros:.1f} ({slow / micros:.0f}x)" for micros in fast)
        name = path.stem.removeprefix("traces-")
        print(f"| {name} | {slow:.0f} | {cells} | {len(rows) - len(differing)}/{len(rows)} |", flush=True)
        for (_, solution, answer), matches in differing if args.show else []:
            print(f"  we say {matches} of {answer!r}: {solution[-90:]!r}")


if __name__ == "__main__":
    main()
