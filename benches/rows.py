"""The results of the comparisons with peers: each script records rows, and running this prints and draws them.

Usage: rows.py ROWS.jsonl CHART.svg, with `pip install matplotlib`.
"""

import json
import os
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def record(work: str, tool: str, results: Sequence[tuple[bool, float]]) -> None:
    """Notes, in the file that GUARD_ROWS names, whether `tool` got each case right and its time in seconds."""
    right, median = sum(result[0] for result in results), statistics.median(result[1] for result in results)
    row = json.dumps({"work": work, "tool": tool, "right": right, "cases": len(results), "ms": 1000 * median})
    print(row)
    with open(os.environ.get("GUARD_ROWS", os.devnull), "a") as rows:
        print(row, file=rows)


def draw(pairs: list[tuple[dict[str, Any], dict[str, Any]]], path: str) -> None:
    import matplotlib.pyplot as plot

    plot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "smtguard"})
    figure, axes = plot.subplots(figsize=(9, 4.2), layout="constrained")
    for number, pair in enumerate(pairs):
        times, shares, colour = (
            [row["ms"] for row in pair],
            [100 * row["right"] / row["cases"] for row in pair],
            f"C{number}",
        )
        axes.plot(times, shares, color=colour, linewidth=0.8, label=f"{pair[0]['work']}: {pair[1]['tool']}")
        axes.scatter(times, shares, facecolors=[colour, "white"], edgecolors=colour, zorder=2)
    axes.set(xscale="log", xlabel="median time of a check, ms", ylabel="cases decided rightly, %", ylim=(0, 105))
    axes.set_title("smtguard (filled) and a peer (hollow) on the same cases")
    axes.legend(loc="lower left", frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)


def main(rows_path: str, chart_path: str) -> None:
    rows = [json.loads(line) for line in Path(rows_path).read_text().splitlines()]
    ours = {row["work"]: row for row in rows if row["tool"] == "smtguard"}
    pairs = [(ours[row["work"]], row) for row in rows if row["tool"] != "smtguard"]
    print(
        "| work | cases | peer | right: ours, the peer's | median ms: ours, the peer's | ratio |\n" + "|---" * 6 + "|"
    )
    for mine, theirs in pairs:
        right, times = f"{mine['right']}, {theirs['right']}", f"{mine['ms']:.3g}, {theirs['ms']:.3g}"
        print(
            f"| {mine['work']} | {mine['cases']} | {theirs['tool']} | {right} | {times} | {theirs['ms'] / mine['ms']:.0f} |"
        )
    draw(pairs, chart_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
