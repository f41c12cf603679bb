"""Gives the usual checks to every function in a folder of artifacts, and counts the verdicts.

npm install @openzeppelin/contracts
python benches/evm/survey.py target/release/guard node_modules/@openzeppelin/contracts/build/contracts
"""

import json
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path


def main() -> None:
    guard, folder = sys.argv[1:]
    reports = []
    for path in sorted(Path(folder).glob("*.json")):
        artifact = json.loads(path.read_text())
        has_functions = any(item["type"] == "function" for item in artifact["abi"])
        if len(artifact["deployedBytecode"]) > 2 and has_functions:
            ran = subprocess.run([guard, "evm", path, "--json"], capture_output=True, text=True, check=False)
            for report in map(json.loads, ran.stdout.splitlines()):
                reports.append(report)
                if report["verdict"] != "proved":
                    why = report.get("reason") or report.get("message") or report["findings"][0]["message"]
                    print(f"{path.stem}.{report['id']}: {report['verdict']}: {why}")
    times = [report["micros"] / 1000 for report in reports]
    print(dict(Counter(report["verdict"] for report in reports)))
    print(f"{len(reports)} functions; median {statistics.median(times):.1f} ms, longest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
