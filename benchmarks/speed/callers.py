"""The Python API and the MCP server. Each is a process that stays, so its times leave out the start."""

import json
import subprocess
import time
from typing import Any

from tools import SpkSnap

_EVALUATOR = """
import json, sys, spk_snap
project = spk_snap.Project.open()
for line in sys.stdin:
    eval(json.loads(line))
    print("{}", flush=True)
"""


class _Caller:
    def __init__(self, tool: SpkSnap, argv: list[str]) -> None:
        self._tool, pipe = tool, subprocess.PIPE
        self._process = subprocess.Popen(
            argv, cwd=tool.root, env=tool.env, stdin=pipe, stdout=pipe, text=True
        )

    def _send(self, message: object) -> None:
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def _timed(self, message: object) -> tuple[float, Any]:
        self._tool.settle()
        start = time.perf_counter()
        self._send(message)
        answer = self._process.stdout.readline()
        seconds = time.perf_counter() - start
        if not answer:
            raise SystemExit(f"no answer to {message}")
        return seconds, json.loads(answer)

    def close(self) -> None:
        self._process.communicate()


class Api(_Caller):
    def __init__(self, tool: SpkSnap) -> None:
        super().__init__(tool, [tool.python, "-c", _EVALUATOR])
        self.time("project")

    def time(self, expression: str) -> float:
        return self._timed(expression)[0]


class Mcp(_Caller):
    def __init__(self, tool: SpkSnap) -> None:
        super().__init__(tool, [*tool.program, "mcp"])
        client = {"name": "benchmark", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def time(self, call: str) -> float:
        """`call` is a tool's name, and then its arguments as JSON."""
        name, _, arguments = call.partition(" ")
        return self._ask("tools/call", {"name": name, "arguments": json.loads(arguments or "{}")})

    def _ask(self, method: str, parameters: dict[str, Any]) -> float:
        seconds, answer = self._timed({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})
        if "result" not in answer or answer["result"].get("isError"):
            raise SystemExit(f"{parameters} failed: {answer}")
        return seconds
