"""The prompt hook: which projects an agent's call concerns."""

import json
import os
import sys

from spk_snap.api import unchanged
from spk_snap.api.roots import is_project
from spk_snap.core.system.places import home_folder
from spk_snap.core.worktree.names import CONFIG_NAME

_MAX_PAYLOAD = 16 << 20
_PATIENCE_SECONDS = 1
#: Claude Code, Codex, Qwen Code and Gemini CLI send these, and show a `systemMessage` to the user.
_EVENTS_WITH_A_MESSAGE = ("UserPromptSubmit", "BeforeAgent")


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


def fields_of(payload: bytes) -> dict[str, object]:
    try:
        found = json.loads(payload.lstrip(b"\xef\xbb\xbf"))  # On Windows, Cursor sends two byte-order marks.
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _project_above(folder: str) -> str | None:
    if not os.path.isdir(folder):
        return None
    if is_project(real := os.path.realpath(folder)) and real != home_folder():
        return real
    from spk_snap.api.nested import enclosing_project  # It loads the kits.

    return enclosing_project(real)


def answer(fields: dict[str, object], alerts: list[str]) -> str:
    """What to print. Any other output would be shown to the model."""
    if "workspace_roots" in fields:  # Cursor expects leave to go on, and shows a message only if we block.
        return '{"continue": true}'
    if alerts and fields.get("hook_event_name") in _EVENTS_WITH_A_MESSAGE:
        return json.dumps({"systemMessage": "\n".join(f"spk-snap: {text}" for text in alerts)})
    return ""


def projects(fields: dict[str, object], chosen: str | None) -> list[str]:
    """The roots to take a snapshot of. A folder that is no project yet is never among them."""
    if chosen:
        return list(filter(None, [_project_above(chosen)]))
    if isinstance(roots := fields.get("workspace_roots"), list) and roots:
        # On Windows, Cursor spells a folder /c:/work.
        folders = [
            root.removeprefix("/") if root[2:3] == ":" else root for root in roots if isinstance(root, str)
        ]
        return list(dict.fromkeys(filter(None, map(_project_above, folders))))
    cwd = fields.get("cwd")
    cwd = cwd if isinstance(cwd, str) and os.path.isdir(cwd) else "."
    session = os.environ.get("CLAUDE_PROJECT_DIR")
    main = _project_above(session or cwd)
    # The agent may have moved, to a worktree say. Only a project that has our config asked for snapshots.
    current = _project_above(cwd) if session else None
    asked = current != main and current and os.path.lexists(os.path.join(current, CONFIG_NAME))
    return list(filter(None, [main, current if asked else None]))


def save(root: str) -> list[str]:
    """Returns the notices."""
    if unchanged.holds(root):
        return []
    from spk_snap.api.project import Project
    from spk_snap.cli.mcp.notices import Notices

    notices = Notices()
    Project.open(root, reporter=notices, search=False).autosave()
    return notices.take()
