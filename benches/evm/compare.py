"""Times smtguard beside halmos on the assertions in Properties.sol.

Usage: PYTHONPATH=benches python benches/evm/compare.py GUARD NODE_MODULES, with `pip install halmos`, and solc from npm in NODE_MODULES.
Neither side's start-up is counted. halmos keeps its default bound on loops.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from rows import record

SOURCE = Path(__file__).with_name("Properties.sol")


def compiled(modules: str) -> dict[str, Any]:
    """The contract, in the form that Foundry writes."""
    wanted = {
        "*": {"*": ["abi", "evm.bytecode", "evm.deployedBytecode", "evm.methodIdentifiers", "metadata"], "": ["ast"]}
    }
    settings = {"optimizer": {"enabled": True}, "outputSelection": wanted}
    given = {"language": "Solidity", "sources": {SOURCE.name: {"content": SOURCE.read_text()}}, "settings": settings}
    script = "fs.writeFileSync(process.argv[1], require('solc').compile(fs.readFileSync(0, 'utf8')))"
    subprocess.run(
        ["node", "-e", script, "solc.json"],
        input=json.dumps(given).encode(),
        env=os.environ | {"NODE_PATH": modules},
        check=True,
    )
    output = json.loads(Path("solc.json").read_text())
    contract = output["contracts"][SOURCE.name][SOURCE.stem]
    return {
        "abi": contract["abi"],
        "metadata": json.loads(contract["metadata"]),
        **contract["evm"],
        **output["sources"][SOURCE.name],
    }


def main(guard: str, modules: str) -> None:
    contract, artifact = compiled(modules), Path("out", SOURCE.name, f"{SOURCE.stem}.json")
    artifact.parent.mkdir(parents=True)
    artifact.write_text(json.dumps(contract))
    Path(SOURCE.name).write_text(SOURCE.read_text())
    # halmos starts by calling `forge build`, whose work is done.
    Path("forge").symlink_to("/bin/true")
    tools = Path(sys.executable).parent
    path = {"PATH": f"{Path.cwd()}:{tools}:{os.environ['PATH']}"}
    command = [str(tools / "halmos"), "--json-output", "halmos.json", "--solver-timeout-assertion", "10s"]
    subprocess.run(command, env=os.environ | path, stdout=subprocess.DEVNULL, check=False)
    (tests,) = json.loads(Path("halmos.json").read_text())["test_results"].values()
    # A pass that rests on a loop's bound is no proof.
    verdicts = [{0: "proved", 1: "refuted"}.get(test["exitcode"]) for test in tests]
    verdicts = [
        None if verdict == "proved" and test["num_bounded_loops"] else verdict for test, verdict in zip(tests, verdicts)
    ]
    expected = ["refuted" if "_fails(" in test["name"] else "proved" for test in tests]

    specs = [{"function": test["name"], "forbid": ["assert"]} for test in tests]
    lines = "".join(
        json.dumps({"kind": "evm", "artifact": {"path": str(artifact)}, "spec": spec}) + "\n" for spec in specs
    )
    done = subprocess.run([guard, "batch", "--jobs", "1"], input=lines * 2, text=True, capture_output=True, check=True)
    reports = [json.loads(line) for line in done.stdout.splitlines()[len(tests) :]]
    work = "Solidity assertions"
    record(
        work,
        "smtguard",
        [(report["verdict"] == right, report["micros"] / 1e6) for report, right in zip(reports, expected)],
    )
    record(
        work, "halmos", [(verdict == right, test["time"][0]) for test, verdict, right in zip(tests, verdicts, expected)]
    )


if __name__ == "__main__":
    arguments = [os.path.abspath(argument) for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*arguments)
