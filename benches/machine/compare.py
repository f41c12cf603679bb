"""Times smtguard beside angr: PYTHONPATH=benches python benches/machine/compare.py target/release/guard

It needs gcc, riscv64-linux-gnu-gcc, and `pip install angr 'bitstring<5' pycparser==3.0`.
Neither side's start-up is counted. Loading the binary is, on both.
"""

import json
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import angr
import claripy
from rows import record

HERE = Path(__file__).parent
ROUNDS = 7
# Each function's precondition and postcondition, in a form that both tools read. `r` is the result.
PROPERTIES = {
    "clamp": ("b <= c", "(b <= r) & (r <= c)"),
    "distance": ("(0 <= a) & (0 <= b)", "r >= 0"),
    "round_up": ("(0 <= a) & (a < 1000000)", "(r >= a) & (r < a + 8)"),
    "weekday_hours": ("a == a", "(0 <= r) & (r <= 8)"),
    "grade": ("a == a", "(0 <= r) & (r <= 4)"),
    "median": ("a == a", "(r == a) | (r == b) | (r == c)"),
}


class Signed:
    """A claripy bit-vector that compares as signed."""

    def __init__(self, bits: Any) -> None:
        self.bits = bits

    def __add__(self, other: int) -> "Signed":
        return Signed(self.bits + other)

    def __eq__(self, other: object) -> Any:
        return self.bits == getattr(other, "bits", other)

    def __le__(self, other: object) -> Any:
        return claripy.SLE(self.bits, getattr(other, "bits", other))

    def __lt__(self, other: object) -> Any:
        return claripy.SLT(self.bits, getattr(other, "bits", other))

    def __ge__(self, other: object) -> Any:
        return claripy.SGE(self.bits, getattr(other, "bits", other))


def ours(guard: str, request: dict[str, Any], verdict: str, rounds: int = ROUNDS) -> float:
    lines = (json.dumps(request | {"budget_ms": 100_000}) + "\n") * rounds
    ran = subprocess.run([guard, "batch", "--jobs", "1"], input=lines, capture_output=True, text=True, check=True)
    reports = [json.loads(line) for line in ran.stdout.splitlines()]
    assert all(report["verdict"] == verdict for report in reports), reports[0]
    return float(statistics.median(report["micros"] for report in reports)) / 1000


def timed(work: Callable[..., None], *args: Any) -> float:
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        work(*args)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def angr_function(binary: Path, name: str) -> None:
    project = angr.Project(str(binary), auto_load_libs=False)
    state, done = project.factory.blank_state(addr=project.loader.find_symbol(name).rebased_addr), 0x10
    names = {letter: Signed(claripy.BVS(letter, 32)) for letter in "abc"}
    state.regs.a0, state.regs.a1, state.regs.a2 = (claripy.SignExt(32, value.bits) for value in names.values())
    state.regs.ra = done
    state.solver.add(eval(PROPERTIES[name][0], {}, names))
    ends = project.factory.simgr(state).explore(find=done, num_find=1000).found
    assert ends
    for end in ends:
        holds = eval(PROPERTIES[name][1], {}, names | {"r": Signed(end.regs.a0[31:0])})
        assert not end.solver.satisfiable(extra_constraints=[claripy.Not(holds)])


def angr_process(binary: Path, is_safe: bool) -> None:
    project = angr.Project(str(binary), auto_load_libs=False)
    stdin = angr.SimFileStream(name="stdin", content=claripy.BVS("stdin", 64 * 8), has_end=True)
    ends = project.factory.simgr(project.factory.entry_state(stdin=stdin)).run().deadended
    assert ends and (not is_safe or all(b"owner" not in end.posix.dumps(1) for end in ends))


def record_both(work: str, pairs: list[tuple[float, float]]) -> None:
    """Each pair is in milliseconds. A wrong answer has already failed an assertion."""
    for side, tool in enumerate(("smtguard", "angr")):
        record(work, tool, [(True, pair[side] / 1000) for pair in pairs])


def functions(guard: str, folder: Path) -> None:
    pairs = []
    for level in ("-O0", "-O2"):
        binary = folder / f"functions{level}"
        flags = [level, "-nostdlib", "-static", "-fno-tree-loop-distribute-patterns", "-Wl,-eclamp,--no-relax"]
        subprocess.run(["riscv64-linux-gnu-gcc", *flags, HERE / "functions.c", "-o", binary], check=True)
        for name, conditions in PROPERTIES.items():
            names = str.maketrans({"a": "old(a0)", "b": "old(a1)", "c": "old(a2)", "r": "a0"})
            requires, ensures = (condition.translate(names) for condition in conditions)
            abi = "a0 == i32(a0) and a1 == i32(a1) and a2 == i32(a2)"
            spec = {"entry": name, "requires": [abi, requires], "ensures": [ensures]}
            mine = ours(guard, {"kind": "riscv", "artifact": {"path": str(binary)}, "spec": spec}, "proved")
            theirs = timed(angr_function, binary, name)
            pairs.append((mine, theirs))
            print(f"{name} {level}: {mine:.3f} ms against {theirs:.1f} ms, {theirs / mine:.0f} times")
    record_both("RISC-V functions", pairs)

    listing = subprocess.run(
        ["riscv64-linux-gnu-objdump", "--disassemble=spin", binary], capture_output=True, text=True, check=True
    )
    addresses = [line.split() for line in listing.stdout.splitlines() if line[:1] == " " and ":\t" in line]
    back = [words for words in addresses if words[2] == "bne"][-1]
    body = sum(
        int(back[3].split(",")[-1], 16) <= int(words[0][:-1], 16) <= int(back[0][:-1], 16) for words in addresses
    )
    spec = {"entry": "spin", "requires": ["sp == 0x70000000"], "ensures": ["True"]}
    spin = ours(guard, {"kind": "riscv", "artifact": {"path": str(binary)}, "spec": spec}, "proved", 1)
    print(f"a function's known values: {body * 2_000_000 / spin / 1000:.0f} million instructions a second")
    program = ["-O2", "-fno-inline", "-static", str(HERE / "functions.c")]
    subprocess.run(["riscv64-linux-gnu-gcc", *program, "-o", binary], check=True)
    whole = {"process": {"stdin_max": 0}, "ensures": ["exit_code == 0"]}
    spin = ours(guard, {"kind": "riscv", "artifact": {"path": str(binary)}, "spec": whole}, "proved", 1)
    print(f"a process's known values: {body * 2_000_000 / spin / 1000:.0f} million instructions a second")


def processes(guard: str, folder: Path) -> None:
    spec = {"process": {"stdin_max": 64}, "ensures": ['b"owner" not in stdout']}
    for limit, verdict in ((20, "proved"), (48, "refuted")):
        binary, source = folder / f"guestbook{limit}", HERE / "../../examples/x86/guestbook.c"
        command = ["gcc", "-O2", "-no-pie", "-w", "-U_FORTIFY_SOURCE", f"-DLIMIT={limit}", str(source), "-o"]
        subprocess.run([*command, binary, "-static"], check=True)
        mine = ours(guard, {"kind": "x86", "artifact": {"path": str(binary)}, "spec": spec}, verdict)
        # angr puts its models in place of a shared libc, and does not get through a static one.
        subprocess.run([*command, binary], check=True)
        theirs = timed(angr_process, binary, verdict == "proved")
        record_both(f"An x86 program, {verdict}", [(mine, theirs)])


def main() -> None:
    logging.disable(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as folder:
        functions(sys.argv[1], Path(folder))
        processes(sys.argv[1], Path(folder))


if __name__ == "__main__":
    main()
