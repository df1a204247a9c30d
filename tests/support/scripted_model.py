"""Runs a real agent against a model that is a script on loopback. Start it in a network namespace of its own.

scripted_model.py LOG COMMANDS_AS_JSON PROGRAM ARGUMENT...

The model answers each request with the next command, as a call of the agent's shell tool, and then with
"Done." Every request goes to LOG, so a test can see what the model was told.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 18080


def new_id():
    return os.urandom(8).hex()


def anthropic(request, command):
    block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}, "end_turn"
    if command:
        block = {"type": "tool_use", "id": f"toolu_{new_id()}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
        stop = "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{new_id()}", "role": "assistant", "model": request["model"], "content": []}
    yield {"type": "message_start", "message": {**message, "type": "message", "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def responses(request, command):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if command:
        arguments = json.dumps({"cmd": command, "login": False, "yield_time_ms": 30000})
        item = {"type": "function_call", "call_id": new_id(), "name": "exec_command", "arguments": arguments}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": new_id()}}


def gemini(request, command):
    part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [part if command else {"text": "Done."}]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


def chat(request, command):
    delta, stop = {"role": "assistant", "content": "Done."}, "stop"
    if command:
        name = "bash" if '"name": "bash"' in json.dumps(request["tools"]) else "run_shell_command"
        function = {"name": name, "arguments": json.dumps({"command": command, "description": "A step"})}
        delta = {"tool_calls": [{"index": 0, "id": new_id(), "type": "function", "function": function}]}
        stop = "tool_calls"
    for choice in ({"delta": delta}, {"delta": {}, "finish_reason": stop}):
        yield {"id": "1", "object": "chat.completion.chunk", "choices": [{"index": 0, **choice}]}


PROTOCOLS = {"/messages": anthropic, "/responses": responses, ":streamGenerate": gemini, "/chat/": chat}
SHELLS = ("Bash", "bash", "exec_command", "run_shell_command")


def serve(log, commands):
    class Model(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            protocol = next((each for mark, each in PROTOCOLS.items() if mark in self.path), None)
            if protocol is None or "count_tokens" in self.path:
                self.send_error(404)
                return
            with open(log, "a", encoding="utf-8") as file:
                print(json.dumps(request), file=file)
            tools = json.dumps(request.get("tools", []))
            has_shell = any(f'"name": "{name}"' in tools for name in SHELLS)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in protocol(request, commands.pop(0) if commands and has_shell else None):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()


if __name__ == "__main__":
    with socket.socket() as any_socket:  # SIOCSIFFLAGS: a new namespace has its loopback down.
        fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH22x", b"lo", 1))
    serve(sys.argv[1], json.loads(sys.argv[2]))
    sys.exit(subprocess.run(sys.argv[3:], stdin=subprocess.DEVNULL, timeout=200).returncode)
