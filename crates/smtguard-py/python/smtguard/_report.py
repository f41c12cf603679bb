"""The result of a check."""

import json
from typing import Any, Literal, cast

from ._native import Response

Kind = Literal["code", "tool", "trace", "cli", "riscv", "x86", "evm"]
Verdict = Literal["proved", "refuted", "unknown", "error"]


class Report:
    """What a check found. It is true only when proved, and as text it is feedback for a model.

    Each field of the JSON report is an attribute, a kind's own fields too.
    """

    __slots__ = ("_feedback", "_fields", "_response", "verdict")

    verdict: Verdict
    findings: list[dict[str, Any]]
    assumptions: list[dict[str, str]]
    micros: int
    # These are None where the verdict has no such field.
    counterexample: dict[str, Any] | None
    reason: str | None
    cause: dict[str, Any] | None
    message: str | None
    error_kind: str | None
    certificate: str | None

    def __init__(self, response: Response) -> None:
        self.verdict = cast(Verdict, response.verdict())
        self._response = response
        self._fields: dict[str, Any] | None = None
        self._feedback: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        if self._fields is None:
            self._fields = json.loads(self._response.json())
        return self._fields

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and (name in self.to_dict() or name in Report.__annotations__):
            return self.to_dict().get(name)
        raise AttributeError(f"this report has no field {name!r}")

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        return self._response.feedback() if self._feedback is None else self._feedback

    def __repr__(self) -> str:
        return f"<Report {self}>"

    def __getstate__(self) -> tuple[dict[str, Any], str]:
        return self.to_dict(), str(self)

    def __setstate__(self, state: tuple[dict[str, Any], str]) -> None:
        self._fields, self._feedback = state
        self.verdict = state[0]["verdict"]
