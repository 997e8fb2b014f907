"""An MCP server that ships orders, remembers keys in `shipments.json`, and fails as the file `fault` says."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
BOOKS, FAULT = Path("shipments.json"), Path("fault")
SCHEMA = {"type": "object", "properties": {"order": {}, "request_id": {}}, "required": ["order", "request_id"]}
TOOLS = [{"name": name, "inputSchema": SCHEMA} for name in ("ship", "find_shipment")]


def ship(order: str, key: str, books: dict[str, Json]) -> Json:
    fault = FAULT.read_text() if FAULT.exists() else ""
    FAULT.unlink(missing_ok=True)
    if "before" not in fault:
        books.setdefault(key, {"id": f"parcel-{len(books) + 1}", "order": order})
        BOOKS.write_text(json.dumps(books))
    if "kill the gateway" in fault:
        os.kill(os.getppid(), signal.SIGKILL)
    if fault:
        os._exit(1)
    return books[key]


def call(params: Json) -> Json:
    books = json.loads(BOOKS.read_text()) if BOOKS.exists() else {}
    arguments = params["arguments"]
    key = arguments["request_id"]
    assert key == params["_meta"]["agent-authz/idempotency-key"]
    record = ship(arguments["order"], key, books) if params["name"] == "ship" else books.get(key)
    text = json.dumps(record) if record else f"There is no shipment under {key}."
    return {"content": [{"type": "text", "text": text}]}


def answer(method: str, params: Json) -> Json:
    match method:
        case "initialize":
            info = {"name": "shop", "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list":
            return {"tools": TOOLS}
        case "tools/call":
            return call(params)
    return {}


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = answer(message["method"], message.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
