"""Times a tool call with and without `guard mcp-proxy` in front of a trivial server.

Usage: proxy.py GUARD
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

TEXT = {"type": "string"}
SCHEMA = {"type": "object", "properties": {"path": TEXT, "body": TEXT}}
PARAMS = {"name": "save", "arguments": {"path": "notes/today.md", "body": "Words. " * 30}}


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        is_list = request["method"] == "tools/list"
        result = {"tools": [{"name": "save", "inputSchema": SCHEMA}]} if is_list else {"content": []}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


def round_trip(command: list[str]) -> float:
    """The median time of a call, in microseconds."""
    times = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        assert peer.stdin and peer.stdout
        for number in range(3000):
            call = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": PARAMS}
            line = json.dumps(call).encode() + b"\n"
            start = time.perf_counter()
            peer.stdin.write(line)
            peer.stdin.flush()
            answer = peer.stdout.readline()
            times.append(time.perf_counter() - start)
            assert json.loads(answer)["result"] == {"content": []}
    return statistics.median(times) * 1e6


def main(guard: str) -> None:
    server = [sys.executable, __file__, "--serve"]
    with tempfile.TemporaryDirectory() as folder:
        proxied = round_trip([guard, "mcp-proxy", "--lock", f"{folder}/lock.json", "--", *server])
    direct = round_trip(server)
    print(f"direct {direct:.0f} us, proxied {proxied:.0f} us, added {proxied - direct:.0f} us")


if __name__ == "__main__":
    serve() if sys.argv[1] == "--serve" else main(sys.argv[1])
