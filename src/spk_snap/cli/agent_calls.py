"""An agent's call of the hook, and our answer, each in that agent's own form.

`kits/hooks.json` has the facts, and `kits/hooks.py` explains its fields. This reads it plainly, since msgspec
takes longer to load than an idle hook takes to run.
"""

import os
import sys
from contextlib import suppress

from spk_snap.core.sessions import Event
from spk_snap.core.system import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FACTS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "kits", "hooks.json")
_MAX_PAYLOAD = 16 << 20
_END_OF_TRANSCRIPT = 1 << 20
_PATIENCE_SECONDS = 1


class AgentCall:
    """`agent` and `event` are from the hook's command line. A hook from before they existed has neither."""

    def __init__(self, payload: bytes, agent: str | None, event: str | None) -> None:
        self.fields = _fields_of(payload)
        self._name = str(self.fields.get("hook_event_name") or event or "")
        with open(_FACTS, "rb") as file:
            known: list[dict[str, Any]] = quick_json.loads(file.read())
        # Several agents also run the hooks that were installed for Claude Code.
        signed = [each for each in known if each.get("sign") in self.fields]
        named = [each for each in known if each["agent"] == agent]
        likely = signed + named + known
        self._facts = next((each for each in likely if self._name in each["events"]), likely[0])
        moment = self._facts["events"].get(self._name, "check" if self._name else "prompt")
        marks = self._facts.get("not_the_users", {})
        if moment == "prompt" and any(_text(self.fields.get(key)) in marks[key].split("|") for key in marks):
            moment = "check"
        #: Where the agent takes our answer to stand, whatever became of its tool.
        self._answers_at = self._facts["events"].get(self._name, "prompt" if signed else "")
        self.event = Event(
            moment,
            (signed + named or [self._facts])[0]["agent"],
            " ".join(self._value("session").split())[:200],
            self._value("call"),
            self._value("command"),
            _text(self.fields.get("cwd")),
            tool_input=str(self._field("input") or ""),
            file=self._value("file"),
            reports_tools=agent is not None or moment not in ("prompt", "check"),
            has_failed=self._has_failed,
        )

    def _has_failed(self) -> bool:
        import re  # An idle hook never asks.

        text = self._value("result")
        if transcript := self._value("transcript"):  # Codex says how a command ended only there.
            with suppress(OSError, ValueError), open(transcript, "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _END_OF_TRANSCRIPT))
                text = file.read().decode(errors="replace")
        pattern = self._facts.get("failure", "").replace("$call", re.escape(self.event.call))
        return bool(pattern and re.search(pattern, text))

    def _value(self, part: str) -> str:
        return _text(self._field(part))

    def _field(self, part: str) -> object:
        """A dot in its key stands for nesting. Copilot sends a nested object as a string."""
        found: Any = self.fields
        for key in self._facts["payload"].get(part, "").split("."):
            found = (_fields_of(found.encode(errors="replace")) if isinstance(found, str) else found) or {}
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def can_tell(self, whom: str) -> bool:
        """Whether the agent would now pass a message on to the "user", or to the "model"."""
        return self._answers_at in self._facts[whom]["at"]

    def answer(self, user: str, model: str) -> str:
        """What to print. Any other output would be shown to the model, or be taken for an error."""
        lines, answer = [], dict(self._facts.get("always_answers", {}).get(self._answers_at, {}))
        for whom, text in (("model", model), ("user", user)):
            filled = _filled(self._facts[whom]["answer"], self._name, text) if text else {}
            if self._facts[whom].get("own_line"):
                lines.append(filled)
            else:
                answer |= filled
        return "\n".join(_text(each) for each in (*lines, answer) if each)


def _filled(form: "dict[str, Any]", event: str, text: str) -> "dict[str, Any]":
    return {
        key: _filled(value, event, text)
        if isinstance(value, dict)
        else value.replace("$event", event).replace("$text", text)
        for key, value in form.items()
    }


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    import json  # Most calls of an idle hook never get here.

    return json.dumps(value, sort_keys=True)


def _fields_of(payload: bytes) -> "dict[str, Any]":
    try:
        found = quick_json.loads(
            payload.lstrip(b"\xef\xbb\xbf")
        )  # On Windows, Cursor sends two byte-order marks.
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def drain_input() -> bytes:
    """Read to the end, so that the agent never meets a broken pipe. A silent input is not waited for."""
    data = bytearray()
    try:
        while sys.stdin and not os.isatty(0) and _has_input() and (more := os.read(0, 1 << 16)):
            if len(data) < _MAX_PAYLOAD:
                data += more
    except OSError:
        pass
    return bytes(data)


def _has_input() -> bool:
    if sys.platform == "win32":  # There, select takes only sockets.
        from spk_snap.core.system.windows.api import can_read

        return can_read(0, _PATIENCE_SECONDS)
    from select import select

    return bool(select([0], [], [], _PATIENCE_SECONDS)[0])
