"""The hook: which projects an agent's call concerns, and what the agent is to pass on."""

import os

from spk_snap.api.hook import Heard, home_to_save, on_event
from spk_snap.api.roots import is_project
from spk_snap.cli.agent_calls import AgentCall
from spk_snap.cli.startup import import_msgspec
from spk_snap.cli.terminal import escape
from spk_snap.core.errors import SpkSnapError, explain
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter
from spk_snap.core.sessions import Event, Sessions
from spk_snap.core.system.places import home_folder
from spk_snap.core.worktree.names import CONFIG_NAME


def _project_above(folder: str) -> str | None:
    if not os.path.isdir(folder):
        return None
    if is_project(real := os.path.realpath(folder)) and real != home_folder():
        return real
    import_msgspec()
    from spk_snap.api.nested import enclosing_project  # It loads the kits.

    return enclosing_project(real)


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


def handle(call: AgentCall, roots: list[str], log: Reporter) -> tuple[str, list[SpkSnapError]]:
    """Returns the answer to print, and what went wrong. One project's trouble does not stop the next."""
    session, errors = call.event.session, []
    said: dict[str, list[str]] = {"user": [], "model": []}
    home = home_to_save(roots)
    for root in filter(None, [*roots, home]):
        heard, sessions = Heard(log), Sessions(root)
        try:
            on_event(root, _for_home(call.event) if root == home else call.event, heard, import_msgspec)
        except (OSError, MemoryError, SpkSnapError) as cause:
            errors.append(error := explain(cause))
            heard.user.append(f"nothing is saved: {error.message}. {error.hint}")
        if root == home:
            heard.user = [Hint.from_text(f"in your home folder, {text}").outside(home) for text in heard.user]
        # Trouble that lasts would otherwise be told at each tool.
        news = [text for text in heard.user if sessions.is_news(session, text)]
        for text in news if not errors else ():
            log.notice(text)
        for whom, texts in (("user", news), ("model", heard.model)):
            if call.can_tell(whom):
                said[whom] += filter(None, [sessions.take(session, whom), *texts])
            elif texts:
                sessions.post(session, whom, "\n".join(texts))
    return call.answer(_signed(said["user"]), _signed(said["model"])), errors


def _for_home(event: Event) -> Event:
    """Without its command: an installer that the agent runs is merged or rolled back only in the project."""
    bare = Event(event.moment)
    vars(bare).update(vars(event), command="", tool_input="")
    return bare


def _signed(texts: list[str]) -> str:
    return "\n".join("spk-snap: " + escape(text, keep="\n") for text in texts)
