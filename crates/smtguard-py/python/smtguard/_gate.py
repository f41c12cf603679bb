"""A decorator that runs a tool only on `proved`."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

from ._checks import Spec, verify, verify_async
from ._report import Kind, Report

Tool = TypeVar("Tool", bound=Callable[..., Any])


class Refused(Exception):
    """A gate did not run its tool. The message is feedback for the model."""

    def __init__(self, feedback: str, report: Report) -> None:
        super().__init__(feedback, report)
        self.report = report

    def __str__(self) -> str:
        return str(self.args[0])


def gate(
    kind: Kind,
    spec: Spec | None = None,
    *,
    argument: str | None = None,
    definition: Mapping[str, Any] | None = None,
    refuse: Collection[str] = (),
    raises: bool = False,
    budget_ms: int | None = None,
) -> Callable[[Tool], Tool]:
    """Makes a function, plain or async, run only if its argument is proved.

    `argument` names the parameter that holds the artifact, which is the first by default. For the kind `tool`, give the
    tool's `definition` instead, and all the arguments are checked as a call of it. `refuse` lists kinds of assumption
    that a proof may not rest on. A call that is refused returns feedback for the model as text, or with `raises` it
    raises `Refused`.
    """
    import inspect

    def decorate(tool: Tool) -> Tool:
        signature = inspect.signature(tool)
        name = argument or next((name for name in signature.parameters if name not in ("self", "cls")), "")
        if (kind == "tool") != (definition is not None):
            raise TypeError("`definition` goes with the kind `tool`, and with no other")
        if definition is None and name not in signature.parameters:
            raise TypeError(f"the tool has no parameter {name!r} to check")

        def question(*args: Any, **keywords: Any) -> tuple[Any, Spec | None]:
            bound = signature.bind(*args, **keywords)
            bound.apply_defaults()
            if definition is None:
                return bound.arguments[name], spec
            call = {name: value for name, value in bound.arguments.items() if name not in ("self", "cls")}
            for parameter in signature.parameters.values():
                if parameter.kind is parameter.VAR_KEYWORD:
                    call.update(call.pop(parameter.name))
                elif parameter.default is None and call.get(parameter.name) is None:
                    call.pop(parameter.name, None)
            return definition, {**(spec or {}), "call": call}

        def objection(report: Report) -> str | None:
            feedback = None if report else str(report)
            if feedback and raises:
                raise Refused(feedback, report)
            return feedback

        def gated(*args: Any, **keywords: Any) -> Any:
            report = verify(kind, *question(*args, **keywords), budget_ms=budget_ms, refuse=refuse)
            return objection(report) or tool(*args, **keywords)

        async def gated_async(*args: Any, **keywords: Any) -> Any:
            report = await verify_async(kind, *question(*args, **keywords), budget_ms=budget_ms, refuse=refuse)
            return objection(report) or await tool(*args, **keywords)

        return cast(Tool, functools.wraps(tool)(gated_async if inspect.iscoroutinefunction(tool) else gated))

    return decorate
