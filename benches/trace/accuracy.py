"""Measures `guard` on labelled solutions: false alarms, first errors found, and claims read.

Usage: accuracy.py DATA_FOLDER [--guard PATH] [--show alarms|early|missed]

The folder holds `traces-*.jsonl` files. A record has `problem`, `steps` or `solution`, and perhaps `label`: the
first wrong step from 0, or -1. A record without a label counts as correct. No expected answer is passed, so every
alarm is about a step.
"""

import argparse
import json
import statistics
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def check(guard: str, records: list[Json]) -> list[Json]:
    """Gives the report of each record."""
    requests = [
        {"kind": "trace", "artifact": r.get("steps") or r["solution"], "spec": {"problem": r["problem"]}}
        for r in records
    ]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    done = subprocess.run([guard, "batch", "--jobs", "1"], input=lines, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def outcome(label: int, found: int | None) -> str:
    """Names how a report stands to its label."""
    if label < 0:
        return "quiet" if found is None else "alarms"
    if found is None or found > label:
        return "missed"
    return "exact" if found == label else "early"


def share(part: int, whole: int) -> str:
    """Shows a count as a share."""
    return f"{part}/{whole} ({100 * part / whole:.1f}%)" if whole else "-"


def main() -> None:
    """Prints a Markdown table, with a row for each file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--guard", default="target/release/guard")
    parser.add_argument("--show", nargs="*", default=[], choices=["alarms", "early", "missed"])
    args = parser.parse_args()
    rows = ["| set | alarms on correct | exact first error | earlier | claims read | proved | median µs |"]
    rows.append("|---" * 7 + "|")
    for path in sorted(args.data.glob("traces-*.jsonl")):
        records = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
        reports = check(args.guard, records)
        count: Counter[str] = Counter()
        claims: Counter[str] = Counter()
        for record, report in zip(records, reports, strict=True):
            name = outcome(record.get("label", -1), report["first_error"])
            count.update([name, report["verdict"]])
            claims.update(report["claims"])
            if name in args.show:
                print(name, record["id"], *(finding["message"] for finding in report["findings"][:1]))
        wrong = count["exact"] + count["early"] + count["missed"]
        cells = [
            path.stem.removeprefix("traces-"),
            share(count["alarms"], len(records) - wrong),
            share(count["exact"], wrong),
            str(count["early"]),
            share(claims.total() - claims["unread"], claims.total()),
            share(count["proved"], len(records)),
            f"{statistics.median(report['micros'] for report in reports):.0f}",
        ]
        rows.append("| " + " | ".join(cells) + " |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
