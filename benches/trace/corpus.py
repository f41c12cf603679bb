"""Times `smtguard.compute_score` beside Math-Verify on the final answers of the corpus. Both are called from Python.

Usage: PYTHONPATH=benches python benches/trace/corpus.py, with math-verify and the release wheel installed.
"""

import json
import timeit
from functools import partial
from pathlib import Path

import smtguard
from rows import record
from speed import peer

CORPUS = Path(__file__).parents[2] / "crates/smtguard/tests/corpus/trace.jsonl"


def main() -> None:
    ours, theirs = [], []
    for case in map(json.loads, CORPUS.read_text(encoding="utf-8").splitlines()):
        if case["id"].startswith("answer-") and case["expect"] in ("proved", "refuted"):
            solution, answer, is_right = case["artifact"], case["spec"]["answer"], case["expect"] == "proved"
            score = partial(smtguard.compute_score, "corpus", solution, answer)
            ours.append((bool(score()) == is_right, min(timeit.repeat(score, number=1))))
            matches, micros = peer(solution, answer)
            theirs.append((matches == is_right, micros / 1e6))
    record("Final answers", "smtguard", ours)
    record("Final answers", "Math-Verify", theirs)


if __name__ == "__main__":
    main()
