"""A model on loopback that makes a fixed list of tool calls, one a turn, in Anthropic's and OpenAI's protocols."""

import json
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
# A tool's name and its input, which is plain text for a freeform tool.
Call = tuple[str, Json | str]
# Claude Code writes its transcript, which names the added folders, some 70 ms after it sends its first request.
# No real model answers sooner than that.
SECONDS_TO_ANSWER = 0.5


def messages_events(call: Call | None, name: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": name, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": name, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(call: Call | None, name: str) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": name, "name": call[0], "input": call[1]}
    elif call:
        item = {"type": "function_call", "call_id": name, "name": call[0], "arguments": json.dumps(call[1])}
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name}}


class Model(ThreadingHTTPServer):
    """Serves `calls`, and keeps the last request, which holds all that the agent has told the model."""

    def __init__(self, calls: list[Call]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = calls
        self.turn = 0
        self.heard = ""
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path: str, request: str) -> Iterator[Json]:
        time.sleep(SECONDS_TO_ANSWER)
        call = None
        # A request without tools only asks for a title or a summary.
        if json.loads(request).get("tools"):
            call = self.calls[self.turn] if self.turn < len(self.calls) else None
            self.turn += 1
            self.heard = request
        events = responses_events if "/responses" in path else messages_events
        return events(call, f"call_{self.turn}")


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.server.answer(self.path, request):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
