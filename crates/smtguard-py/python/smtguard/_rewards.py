"""Reward functions for reinforcement learning, in the shapes that TRL and verl call."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._checks import verify
from ._native import answer_matches

ANSWER_COLUMNS = ("answer", "solution", "ground_truth")


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: object,
    extra_info: Mapping[str, Any] | None = None,
    *,
    check_steps: bool = False,
    **_: Any,
) -> float:
    """verl's shape: 1.0 if the final answer is right and, with `check_steps`, no step is refuted. Otherwise 0.0."""
    solution = solution_str.encode(errors="replace").decode()
    is_right = answer_matches(solution, str(ground_truth))
    return float(is_right and not (check_steps and verify("trace", solution).verdict == "refuted"))


def reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]], *, check_steps: bool = False, **columns: Any
) -> list[float]:
    """TRL's shape: `compute_score` for each completion, which is text or a conversation.

    The expected answers are in the data set's column `answer`, `solution` or `ground_truth`.
    """
    expected = next((columns[name] for name in ANSWER_COLUMNS if name in columns), None)
    if expected is None:
        raise ValueError(f"the data set needs one of the columns {', '.join(ANSWER_COLUMNS)}")
    texts = (one if isinstance(one, str) else one[-1].get("content") or "" for one in completions)
    pairs = zip(texts, expected, strict=True)
    return [compute_score("", text, answer, check_steps=check_steps) for text, answer in pairs]
