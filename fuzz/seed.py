"""Writes each fuzz target's first inputs under the given folder, from the test corpus and the examples."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
TESTS = ROOT / "crates/smtguard/tests"
COMPILERS = {"riscv": "riscv64-linux-gnu-gcc", "x86": "x86_64-linux-gnu-gcc"}


def file_of(artifact: Any) -> bytes:
    """The artifact as the bytes of a file."""
    if isinstance(artifact, dict) and set(artifact) == {"hex"}:
        return bytes.fromhex(artifact["hex"].removeprefix("0x"))
    return (artifact if isinstance(artifact, str) else json.dumps(artifact)).encode(errors="replace")


def seeds() -> Iterator[tuple[str, bytes]]:
    """Each input, after the name of its target."""
    for file in sorted(TESTS.glob("corpus/*.jsonl")):
        for case in map(json.loads, file.read_text().splitlines()):
            if case.pop("expect") == "error":
                continue
            spec = case.get("spec", {})
            yield "request", json.dumps(case).encode()
            yield case["kind"], json.dumps(spec).encode() + b"\n" + file_of(case["artifact"])
            for condition in spec.get("ensures", []):
                yield "condition", condition.encode()
    for contract in sorted(ROOT.glob("examples/evm/*.json")):
        yield "evm", b'{"forbid": ["assert", "reentrancy"]}\n' + contract.read_bytes()
    for bundle in sorted(TESTS.glob("fixtures/*/*/manifest.json")):
        files = ["manifest.json", "manifest.sig", "obligation-001.smt2"]
        yield "certificate", b"\0".join(bundle.with_name(name).read_bytes() for name in files)
    with tempfile.NamedTemporaryFile() as built:
        source = b"static int t[] = {3, 1, 4}; int g(int); int f(int i) { return i > 2 ? g(i) : t[i % 3]; }"
        for kind, compiler in COMPILERS.items():
            for linking in (["-c"], ["-static", "-nostdlib", "-Wl,-N,-e,f,--unresolved-symbols=ignore-all"]):
                command = [compiler, "-O1", *linking, "-o", built.name, "-x", "c", "-"]
                subprocess.run(command, input=source, check=True, capture_output=True)
                yield kind, b'{"entry": "f", "writable": []}\n' + Path(built.name).read_bytes()


def main() -> None:
    for number, (target, data) in enumerate(seeds()):
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main()
