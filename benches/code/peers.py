"""Time `guard batch` beside CrossHair on batch requests that have an `expect` field.

    pip install crosshair-tool
    PYTHONPATH=benches python benches/code/peers.py [CASES.jsonl]

Both run warm, one after the other. Cases that CrossHair cannot express, or that expect neither verdict, are left out.
"""

import argparse
import ast
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from crosshair.core_and_libs import AnalysisKind, MessageType, analyze_function, run_checkables
from crosshair.options import AnalysisOptionSet
from rows import record

Case = dict[str, Any]
Result = tuple[str, float]
FIELDS = ("id", "kind", "artifact", "spec")


class Pep316(ast.NodeTransformer):
    """Rewrites a condition in the words of PEP 316."""

    def __init__(self, on_entry: set[str]) -> None:
        self.on_entry = on_entry

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name == "old":
            names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
            on_entry: ast.AST = Pep316(names).visit(node.args[0])
            return on_entry
        self.generic_visit(node)
        if name == "implies":
            return ast.BoolOp(ast.Or(), [ast.UnaryOp(ast.Not(), node.args[0]), node.args[1]])
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == "result":
            return ast.Name("__return__")
        return ast.Name(f"__old__.{node.id}") if node.id in self.on_entry else node


def with_contract(case: Case, name: str) -> str:
    """The source, with the spec as the docstring of the function."""
    spec, module = case.get("spec", {}), ast.parse(case["artifact"])
    function = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == name][-1]
    lines = [ast.get_docstring(function) or ""]
    changing = ", ".join(arg.arg for arg in function.args.args)
    for label, conditions in ("pre", spec.get("requires", [])), (f"post[{changing}]", spec.get("ensures", ["True"])):
        lines += [f"{label}: {ast.unparse(Pep316(set()).visit(ast.parse(text)))}" for text in conditions]
    lines += ["raises: " + ", ".join(spec["raises"])] if "raises" in spec else []
    function.body[: int(bool(lines[0]))] = [ast.Expr(ast.Constant("\n".join(lines) + "\n"))]
    return "import math\n" + ast.unparse(module)


def crosshair(case: Case, name: str, path: Path, seconds: float) -> Result:
    path.write_text(with_contract(case, name), encoding="utf-8")
    found = importlib.util.spec_from_file_location(path.stem, path)
    assert found and found.loader
    module = sys.modules[path.stem] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    kinds = [AnalysisKind.PEP316, AnalysisKind.icontract, AnalysisKind.deal]
    options = AnalysisOptionSet(analysis_kind=kinds, per_condition_timeout=seconds, report_all=True)
    started = time.perf_counter()
    states = {message.state for message in run_checkables(analyze_function(getattr(module, name), options))}
    elapsed = time.perf_counter() - started
    if states & {MessageType.POST_FAIL, MessageType.POST_ERR, MessageType.EXEC_ERR}:
        return "refuted", elapsed
    return "proved" if states == {MessageType.CONFIRMED} else "unknown", elapsed


def guard(program: str, cases: list[Case]) -> list[Case]:
    """The reports of a second pass, when the solver has started."""
    requests = "".join(json.dumps({field: case[field] for field in FIELDS if field in case}) + "\n" for case in cases)
    done = subprocess.run(
        [program, "batch", "--jobs", "1"], input=requests * 2, text=True, capture_output=True, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()[len(cases) :]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="?", type=Path, default=Path("crates/smtguard/tests/corpus/code.jsonl"))
    parser.add_argument("--guard", default="target/release/guard")
    parser.add_argument("--seconds", type=float, default=2, help="CrossHair's time for each condition")
    parser.add_argument("--every", type=int, default=1, help="take one case in this many")
    args = parser.parse_args()
    cases = [json.loads(line) for line in args.cases.read_text(encoding="utf-8").splitlines()[:: args.every]]
    expressible = {"requires", "ensures", "raises", "terminates", "function"}
    cases = [
        case for case in cases if case["expect"] in ("proved", "refuted") and set(case.get("spec", {})) <= expressible
    ]

    rows: dict[tuple[str, str], list[tuple[str, Result]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for number, (case, report) in enumerate(zip(cases, guard(args.guard, cases))):
            try:
                theirs = crosshair(case, report["function"], Path(folder, f"case{number}.py"), args.seconds)
            except (SyntaxError, ImportError, IndexError):
                continue
            for tool, result in ("smtguard", (report["verdict"], report["micros"] / 1e6)), ("CrossHair", theirs):
                rows[case.get("tier", "all"), tool].append((case["expect"], result))

    print(f"{'tier':9}{'tool':11}{'proved':>9}{'refuted':>9}{'wrong':>7}{'median ms':>11}")
    for (tier, tool), results in sorted(rows.items()):
        verdicts = [[result[0] for expected, result in results if expected == kind] for kind in ("proved", "refuted")]
        shares = [f"{got.count(kind)}/{len(got)}" for kind, got in zip(("proved", "refuted"), verdicts)]
        wrong = verdicts[0].count("refuted") + verdicts[1].count("proved")
        median = statistics.median(result[1] for _, result in results) * 1000
        print(f"{tier:9}{tool:11}{shares[0]:>9}{shares[1]:>9}{wrong:7}{median:11.3f}")
        record("Python contracts", tool, [(verdict == expected, seconds) for expected, (verdict, seconds) in results])


if __name__ == "__main__":
    main()
