"""Times a proof of each kind through each interface, at 1, 10 and 100 times a usual size.

Usage: interfaces.py GUARD, with the release wheel installed. It prints a Markdown table of medians in microseconds.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import smtguard

Request = dict[str, Any]
COLUMNS = ["Rust", "Python", "`batch`", "MCP", "`batch --certs`", "`guard`, cold", "cold, with a certificate"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "0"}}


def request_of(kind: str, n: int) -> Request:
    """A request with `n` branches, parameters, steps, commands or groups of instructions, each of which matters."""
    pattern = {"type": "string", "pattern": "^[a-z]{1,12}$"}
    schema = {"type": "object", "properties": {f"p{i}": pattern for i in range(n)}}
    branches = "".join(f"    if x < {10 * i + 10}:\n        return x // {i + 1}\n" for i in range(n))
    questions: dict[str, tuple[Any, Request]] = {
        "code": (
            f"def f(x: int) -> int:\n{branches}    return x\n",
            {"requires": ["x >= 0"], "ensures": ["result <= x"]},
        ),
        "tool": ({"name": "t", "inputSchema": schema}, {}),
        "trace": ("\n".join(f"Then {i} * 7 + 3 = {i * 7 + 3} apples." for i in range(n)), {}),
        "cli": (" && ".join(f"mkdir -p out/{i} && cp a.txt out/{i}" for i in range(n // 2 + 1)), {}),
        "riscv": (
            "andi a0, a0, 255\n" + "andi t0, a1, 3\nadd a0, a0, t0\n" * n,
            {"ensures": [f"0 <= a0 <= {255 + 3 * n}"]},
        ),
        "x86": ({"hex": "400fb6c783e603" + "01f0" * n + "c3"}, {"ensures": [f"0 <= eax <= {255 + 3 * n}"]}),
        "evm": ({"hex": "5f" + "60043560031601" * n + "5f5260205ff3"}, {"ensures": [f"result <= {3 * n}"]}),
    }
    return {"kind": kind, "artifact": questions[kind][0], "spec": questions[kind][1]}


def micros(work: Callable[[], object]) -> float:
    """The median time of `work` over at least five runs, and a fifth of a second."""
    times: list[float] = []
    while len(times) < 5 or sum(times) < 0.2:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1e6


@contextmanager
def server(*command: str) -> Iterator[Callable[[bytes], bytes]]:
    """A function that sends the command a line, and gives the line that it answers."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def ask(line: bytes) -> bytes:
            assert child.stdin and child.stdout
            child.stdin.write(line + b"\n")
            child.stdin.flush()
            return child.stdout.readline()

        yield ask


def rpc(method: str, params: Request) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def row(guard: str, request: Request) -> list[float]:
    kind, artifact, spec, line = request["kind"], request["artifact"], request["spec"], json.dumps(request).encode()
    assert smtguard.verify(kind, artifact, spec), smtguard.verify(kind, artifact, spec)
    reports: list[smtguard.Report] = []
    outside = micros(lambda: reports.append(smtguard.verify(kind, artifact, spec)))
    times = [statistics.median(report.micros for report in reports), outside]
    with server(guard, "batch") as ask:
        times.append(micros(lambda: ask(line)))
    with server(guard, "mcp") as ask:
        ask(rpc("initialize", HELLO))
        call = rpc("tools/call", {"name": f"verify_{kind}", "arguments": {"artifact": artifact, "spec": spec}})
        assert b'"verdict":"proved"' in ask(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n' + call)
        times.append(micros(lambda: ask(call)))
    with server(guard, "batch", "--certs", "certs") as ask:
        times.append(micros(lambda: ask(line)))
    text = artifact.get("hex") or json.dumps(artifact) if isinstance(artifact, dict) else artifact
    Path("artifact").write_text(text)
    Path("spec.json").write_text(json.dumps(spec))
    command = [guard, kind, "./artifact", "--spec", "spec.json", *(["--hex"] if kind == "x86" else [])]
    for more in [], ["--emit-certificate", "certs"]:
        times.append(micros(partial(subprocess.run, command + more, stdout=subprocess.DEVNULL, check=True)))
    return times


def hook(guard: str, command: str) -> float:
    message = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "cwd": os.getcwd(),
        "tool_input": {"command": command},
    }
    sent = json.dumps(message).encode()
    return micros(lambda: subprocess.run([guard, "hook", "claude"], input=sent, capture_output=True, check=True))


def main(guard: str) -> None:
    print(f"| kind | parts | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 2)}|")
    for kind in "code", "tool", "trace", "cli", "riscv", "x86", "evm":
        for size in 4, 40, 400:
            cells = " | ".join(f"{value:,.0f}" for value in row(guard, request_of(kind, size)))
            print(f"| `{kind}` | {size} | {cells} |", flush=True)
    print("\nA hook call:", ", ".join(f"{hook(guard, request_of('cli', n)['artifact']):,.0f}" for n in (4, 40, 400)))


if __name__ == "__main__":
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(program)
