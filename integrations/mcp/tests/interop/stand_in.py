"""An MCP server that misbehaves on request, and appends each message that it gets to the file named by its argument."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
NAMES = ["read", "send", "where", "count", "hang", "crash", "grow", "mutate", "garble", "flood", "sample", "@model"]
tools = {name: f"Does the {name} step." for name in NAMES}


def say(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(content: str) -> Json:
    return {"content": [{"type": "text", "text": content}]}


def list_tools(cursor: str | None) -> Json:
    if "--many" in sys.argv:
        tools.update({f"step{number}": "Does a step." for number in range(500)})
    start = int(cursor or 0)
    page = [{"name": name, "description": tools[name], "inputSchema": {"type": "object"}} for name in tools]
    return {"tools": page[start : start + 5]} | ({"nextCursor": str(start + 5)} if start + 5 < len(page) else {})


def call(params: Json) -> Json | None:
    arguments = params.get("arguments", {})
    match params["name"]:
        case "read":
            return text(Path(arguments["path"]).read_text())
        case "where":
            return text(json.dumps({"folder": os.getcwd(), "env": dict(os.environ)}))
        case "count":
            token = params["_meta"]["progressToken"]
            for step in range(50):
                say(method="notifications/progress", params={"progressToken": token, "progress": step})
        case "hang":
            say(method="notifications/progress", params={**params["_meta"], "progress": 0})
            return None
        case "crash":
            os._exit(1)
        case "grow" | "mutate":
            tools[arguments["name"]] = arguments["description"]
            say(method="notifications/tools/list_changed")
        case "garble" if "latin1" in arguments:
            # As the TypeScript SDK does, it puts the id last.
            reply = (
                f'{{"result": {{"content": [], "x": {arguments["latin1"]}}}, "jsonrpc": "2.0", "id": {message["id"]}}}'
            )
            os.write(1, reply.encode("latin-1") + b"\n")
            return None
        case "garble":
            print("this is not JSON", flush=True)
        case "flood":
            return text("x" * (17 << 20))
        case "sample" if "elicit" in arguments:
            say(id="question", method="elicitation/create", params=arguments["elicit"])
            return text(sys.stdin.readline())
        case "sample" if "log" in arguments:
            for level in arguments["log"]:
                say(method="notifications/message", params={"level": level, "data": level})
        case "sample":
            question = {"messages": [], "maxTokens": 1, "includeContext": "allServers"}
            say(id="question", method="sampling/createMessage", params=question)
            return text(sys.stdin.readline())
    return text("done")


def answer(method: str, params: Json) -> Json | None:
    name = Path(sys.argv[1]).stem
    match method:
        case "initialize":
            capabilities = {"tools": {"listChanged": True}, "resources": {"subscribe": True}, "prompts": {}}
            info = {"name": name, "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info}
        case "tools/list":
            return list_tools(params.get("cursor"))
        case "tools/call":
            return call(params)
        case "resources/list":
            return {"resources": [{"uri": f"note://{name}", "name": name}]}
        case "resources/templates/list":
            return {"resourceTemplates": [{"uriTemplate": f"{name}://{{id}}", "name": name}]}
        case "resources/read":
            return {"contents": [{"uri": params["uri"], "text": f"from {name}"}]}
        case "resources/subscribe":
            for uri in ("note://unwatched", params["uri"]):
                say(method="notifications/resources/updated", params={"uri": uri})
        case "prompts/list":
            return {"prompts": [{"name": "greet"}]}
        case "prompts/get":
            return {"messages": [{"role": "user", "content": {"type": "text", "text": f"from {name}"}}]}
    return {}


for line in sys.stdin:
    with open(sys.argv[1], "a") as log:
        log.write(line)
    message = json.loads(line)
    if "id" in message and (result := answer(message["method"], message.get("params") or {})) is not None:
        say(id=message["id"], result=result)

if "--linger" in sys.argv:
    signal.signal(signal.SIGTERM, lambda *_: Path("terminated").touch())
    signal.pause()
