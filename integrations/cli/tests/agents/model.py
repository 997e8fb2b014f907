"""A model on loopback that says what a test tells it to, in the wire format of each agent's provider."""

import json
import queue
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol

Json = dict[str, Any]
LAST_WORDS = "That is all."


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    args: Json | str


class Dialect(Protocol):
    def stream(self, calls: list[Call]) -> Iterator[Json]:
        """The server-sent events of a reply with these calls, or with the last words if there are none."""

    def results(self, request: Json) -> dict[str, str]:
        """What the request shows the model of each call, by the call's id."""


def text_of(content: object) -> str:
    return content if isinstance(content, str) else json.dumps(content)


class AnthropicMessages:
    def stream(self, calls: list[Call]) -> Iterator[Json]:
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{calls[0].id if calls else 'end'}", "role": "assistant", "model": "scripted"}
        yield {"type": "message_start", "message": {**message, "type": "message", "content": [], "usage": usage}}
        blocks: list[tuple[Json, Json]] = [
            (
                {"type": "tool_use", "id": call.id, "name": call.tool, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.args)},
            )
            for call in calls
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS})]
        for index, (block, delta) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
        yield {"type": "message_stop"}

    def results(self, request: Json) -> dict[str, str]:
        contents = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
        blocks = [block for content in contents for block in content if block["type"] == "tool_result"]
        return {block["tool_use_id"]: text_of(block["content"]) for block in blocks}


class OpenAiResponses:
    def stream(self, calls: list[Call]) -> Iterator[Json]:
        yield {"type": "response.created", "response": {"id": "response"}}
        last_words = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
        for item in [self.item(call) for call in calls] or [last_words]:
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": "response"}}

    def item(self, call: Call) -> Json:
        if isinstance(call.args, str):
            return {"type": "custom_tool_call", "call_id": call.id, "name": call.tool, "input": call.args}
        return {"type": "function_call", "call_id": call.id, "name": call.tool, "arguments": json.dumps(call.args)}

    def results(self, request: Json) -> dict[str, str]:
        return {item["call_id"]: text_of(item["output"]) for item in request["input"] if "output" in item}


class GeminiContent:
    def stream(self, calls: list[Call]) -> Iterator[Json]:
        parts: list[Json] = [{"functionCall": {"id": call.id, "name": call.tool, "args": call.args}} for call in calls]
        content = {"role": "model", "parts": parts or [{"text": LAST_WORDS}]}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}

    def results(self, request: Json) -> dict[str, str]:
        parts = [part for content in request["contents"] for part in content["parts"]]
        responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
        # The agent puts the tool's name before the id.
        return {
            response["id"].rpartition("__")[2]: "\n".join(map(text_of, response["response"].values()))
            for response in responses
        }


class Model(ThreadingHTTPServer):
    """Hands each request that offers tools to the test, and waits for the calls to reply with."""

    def __init__(self, dialect: Dialect) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.dialect = dialect
        self.requests: queue.Queue[Json] = queue.Queue()
        self.replies: queue.Queue[list[Call]] = queue.Queue()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        calls = []
        # The others ask for a title or the like.
        if request.get("tools"):
            self.server.requests.put(request)
            calls = self.server.replies.get()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.server.dialect.stream(calls):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
