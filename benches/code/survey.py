"""Check every annotated function under some folders, and count the verdicts and the reasons for `unknown`.

    python benches/code/survey.py [FOLDER...]

The default is this Python's standard library.
"""

import argparse
import json
import subprocess
import sysconfig
from collections import Counter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", default=[sysconfig.get_path("stdlib")])
    parser.add_argument("--guard", default="target/release/guard")
    parser.add_argument("--budget-ms", type=int, default=500)
    args = parser.parse_args()
    command = [args.guard, "code", *args.folders, "--json", "--budget-ms", str(args.budget_ms)]
    done = subprocess.run(command, text=True, capture_output=True, check=False)
    reports = [json.loads(line) for line in done.stdout.splitlines()]

    print(f"exit code {done.returncode}: {done.stderr.strip()}")
    late = [report for report in reports if report["micros"] > (args.budget_ms + 100) * 1000]
    print(f"{len(late)} over budget by more than 100 ms")
    for report in late:
        print(f"  {report['path']}: {report.get('function')}: {report['micros'] // 1000} ms")
    for reason, count in Counter(report["cause"]["message"] for report in reports if "cause" in report).most_common(15):
        print(f"{count:6}  {reason}")


if __name__ == "__main__":
    main()
