"""A typed function for each kind. Their keywords are the fields of the kind's spec."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._checks import AnyPath, verify
from ._report import Kind, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

File = PathLike[str]
Json = Mapping[str, Any]
Binary = str | bytes | File | Json
Steps = str | Sequence[str | Mapping[str, str]] | File


class _Options(TypedDict, total=False):
    budget_ms: int
    refuse: Collection[str]
    certificates: AnyPath
    key: AnyPath


class _Conditions(_Options, total=False):
    requires: list[str]
    ensures: list[str]
    terminates: bool


class _Code(_Conditions, total=False):
    function: str
    types: Mapping[str, str]
    raises: list[str]
    equivalent_to: str | File
    floats: Literal["ieee", "real"]
    all_raises: bool
    modular: bool


class _Tool(_Options, total=False):
    operation: str
    forbid: Sequence[Json]
    packs: Sequence[str | Json]
    tool: str
    call: Json
    no_wider_than: Json | Sequence[Json] | File
    cli: Json


class _Trace(_Options, total=False):
    problem: str
    answer: str | float | Sequence[str | float]
    tolerance: float
    check: Literal["all", "answer"]
    thinking: Literal["skip", "check"]
    reference: Steps


class _Cli(_Options, total=False):
    disk: bool
    cwd: str
    home: str
    workspace: str
    shell: Literal["bash", "sh", "zsh", "any"]
    env: Mapping[str, str]
    policy: Json


class _Machine(_Conditions, total=False):
    xlen: Literal[32, 64]
    entry: str
    signature: str
    data: Literal["any", "loaded"]
    forbid: list[str]
    readable: Sequence[tuple[str, str]]
    writable: Sequence[tuple[str, str]]
    equivalent_to: Binary
    observe: list[str]
    process: Mapping[str, object]
    contracts: Mapping[str, Json]


class _Evm(_Conditions, total=False):
    function: str
    calldata: Literal["well-formed", "any", "unlisted"]
    for_any: list[str]
    invariant: list[str]
    forbid: list[Literal["assert", "panic", "selfdestruct", "delegatecall", "reentrancy"]]
    equivalent_to: Binary
    any_state: bool
    test: str
    panic_codes: list[int]
    fail_on_revert: bool
    settings: dict[str, str]


def _verify(kind: Kind, artifact: object, keywords: Json) -> Report:
    spec = dict(keywords)
    options = {name: spec.pop(name) for name in _Options.__annotations__ if name in spec}
    return verify(kind, artifact, spec, **options)


def verify_code(source: str | File, **spec: "Unpack[_Code]") -> Report:
    """Checks a Python function. With no spec, it asks whether the function can raise."""
    return _verify("code", source, spec)


def verify_tool(definition: Json | Sequence[Json] | File, **spec: "Unpack[_Tool]") -> Report:
    """Checks a tool's definition or, with `call`, one call's arguments."""
    return _verify("tool", definition, spec)


def verify_trace(solution: Steps, **spec: "Unpack[_Trace]") -> Report:
    """Checks the mathematics in a model's solution."""
    return _verify("trace", solution, spec)


def verify_cli(command: str | File, **spec: "Unpack[_Cli]") -> Report:
    """Checks a shell command, which is never run."""
    return _verify("cli", command, spec)


def verify_riscv(code: Binary, **spec: "Unpack[_Machine]") -> Report:
    """Checks RISC-V assembly or a binary."""
    return _verify("riscv", code, spec)


def verify_x86(code: Binary, **spec: "Unpack[_Machine]") -> Report:
    """Checks an x86-64 function or process."""
    return _verify("x86", code, spec)


def verify_evm(code: Binary, **spec: "Unpack[_Evm]") -> Report:
    """Checks a contract's runtime bytecode."""
    return _verify("evm", code, spec)
