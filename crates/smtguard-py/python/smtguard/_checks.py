"""One check, many checks, and rechecking certificates."""

import json
import os
import sysconfig
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from ._native import Engine, Stop
from ._report import Kind, Report

AnyPath = str | os.PathLike[str]
Spec = Mapping[str, Any]


@cache
def _engine() -> Engine:
    """Z3 is the program in GUARD_Z3, else the one that the `z3-solver` wheel put in this environment."""
    if os.environ.get("GUARD_Z3"):
        return Engine(None)
    usual = os.path.join(sysconfig.get_path("scripts"), "z3")
    if os.path.isfile(usual):
        return Engine(usual)
    from importlib import metadata

    installed = (file for found in metadata.distributions(name="z3-solver") for file in found.files or ())
    return Engine(next((str(file.locate()) for file in installed if file.parts[-2:] == ("bin", "z3")), None))


def _as_json(value: object) -> object:
    if isinstance(value, bytes | bytearray):
        return {"hex": value.hex()}
    if isinstance(value, os.PathLike):
        return {"path": os.fspath(value)}
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be part of a request")


_encode = json.JSONEncoder(default=_as_json, separators=(",", ":")).encode


def _request(
    kind: Kind, artifact: Any, spec: Spec | None, budget_ms: int | None, refuse: Collection[str]
) -> dict[str, Any]:
    request = {"kind": kind, "artifact": artifact, "spec": spec, "budget_ms": budget_ms}
    if refuse:
        request["refuse"] = [refuse] if isinstance(refuse, str) else list(refuse)
    return request


def _run(request: Mapping[str, Any], certificates: AnyPath | None, key: AnyPath | None, stop: Stop | None) -> Report:
    if key is not None and certificates is None:
        raise ValueError("`key` signs certificates, so it needs `certificates`")
    report = Report(_engine().run(_encode(request), certificates, key, stop))
    if certificates is not None and "certificate_error" in report.to_dict():
        raise OSError(report.certificate_error)
    return report


def verify(
    kind: Kind,
    artifact: Any,
    spec: Spec | None = None,
    *,
    budget_ms: int | None = None,
    refuse: Collection[str] = (),
    certificates: AnyPath | None = None,
    key: AnyPath | None = None,
) -> Report:
    """Decides whether `artifact` meets `spec`.

    A `Path` is a file to read, and `bytes` are machine code. A malformed request gives the verdict `error`.
    A proof that rests on a kind of assumption in `refuse` gives `unknown`.
    With `certificates`, a proof or a refutation is written under that folder, and signed if there is a `key`.
    """
    return _run(_request(kind, artifact, spec, budget_ms, refuse), certificates, key, None)


async def verify_async(
    kind: Kind, artifact: Any, spec: Spec | None = None, *, budget_ms: int | None = None, refuse: Collection[str] = ()
) -> Report:
    """`verify` on a thread. Cancelling it stops the check and its solver."""
    import asyncio

    request, stop = _request(kind, artifact, spec, budget_ms, refuse), Stop()
    try:
        return await asyncio.to_thread(_run, request, None, None, stop)
    finally:
        stop.stop()


def verify_many(
    requests: Iterable[Mapping[str, Any]],
    *,
    jobs: int | None = None,
    certificates: AnyPath | None = None,
    key: AnyPath | None = None,
) -> list[Report]:
    """The report of each request, in order, from `jobs` threads: one for each core by default.

    A request has `kind` and `artifact`, and may have `id`, `spec`, `budget_ms` and `refuse`.
    """
    from concurrent.futures import ThreadPoolExecutor

    numbered, stop, count = iter(list(enumerate(requests))), Stop(), jobs or os.cpu_count() or 1

    def work() -> dict[int, Report]:
        return {at: _run(request, certificates, key, stop) for at, request in numbered}

    with ThreadPoolExecutor(count) as pool:
        try:
            shares = [pool.submit(work) for _ in range(count)]
            reports = {at: report for share in shares for at, report in share.result().items()}
        finally:
            # After Ctrl-C or a failure, the requests that are left are dropped and those under way end.
            for _ in numbered:
                pass
            stop.stop()
    return [reports[at] for at in range(len(reports))]


class Audit(NamedTuple):
    """What rechecking one certificate found. It is true only if no check failed."""

    passed: bool
    checks: dict[str, Any]

    def __bool__(self) -> bool:
        return self.passed


def verify_all(folder: AnyPath, *, pubkey: AnyPath | None = None) -> list[Audit]:
    """Rechecks every certificate under `folder`, of which there must be one. `pubkey` must have signed each."""
    return [Audit(passed, json.loads(checks)) for passed, checks in _engine().verify_all(folder, pubkey)]
