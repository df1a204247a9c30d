"""One event of an agent, in one project. When nothing has changed, this loads almost nothing."""

import os
from collections.abc import Callable

from spk_snap.api.agent_folders import has_any_agent
from spk_snap.api.unchanged import may_reach_instructions, newest_if_unchanged
from spk_snap.core.reporter import Alert, AlertForBoth, Reporter
from spk_snap.core.sessions import Event, Sessions
from spk_snap.core.system.places import home_folder, project_state_folder
from spk_snap.core.system.reading import read_file
from spk_snap.core.worktree.names import CONFIG_NAME

TYPE_CHECKING = False  # To import `typing` would cost the hook a tenth of its time.
if TYPE_CHECKING:
    from spk_snap.core.results import Snapshot


class Heard(Reporter):
    """Sorts notices by who is to hear them."""

    def __init__(self, log: Reporter | None = None) -> None:
        self.user: list[str] = []
        self.model: list[str] = []
        self._log = log or Reporter()

    def notice(self, text: str) -> None:
        if isinstance(text, Alert):
            self.user.append(str(text))
        else:
            self._log.notice(text)
        if isinstance(text, AlertForBoth):
            self.model.append(str(text))


def home_to_save(roots: list[str]) -> str | None:
    """The home folder, unless no agent has lived there, or its config or one of these projects' says no."""
    home = home_folder()
    is_in_use = os.path.isdir(project_state_folder(home)) or has_any_agent(home)
    return home if is_in_use and not any(map(_declines_home, [*roots, home])) else None


def _declines_home(root: str) -> bool:
    """To load the config would double the time of an idle hook."""
    try:
        data = read_file(os.path.realpath(os.path.join(root, CONFIG_NAME)), 1 << 20)
    except OSError:
        return False
    # Blanks, quotes, and what UTF-16 or a byte-order mark adds, are dropped.
    lines = data.translate(None, b" \t\"'\0\xef\xbb\xbf\xfe\xff").splitlines()
    return any(line.partition(b"#")[0] == b"home=false" for line in lines)


def on_event(
    root: str, event: Event, reporter: Reporter, before_loading: Callable[[], None] = lambda: None
) -> "Snapshot | None":
    """Returns the snapshot, if it took one. `before_loading` is called if the store has to be loaded."""
    sessions, saved = Sessions(root), None
    newest = None
    if not may_reach_instructions(event):
        newest = newest_if_unchanged(root, may_search=event.moment == "prompt")
    try:
        if newest is None:
            before_loading()
            from spk_snap.api.autosave import autosave
            from spk_snap.api.workspace_kinds import workspace_at

            saved, newest = autosave(workspace_at(root, reporter), event)
    finally:
        sessions.note(event, newest or "")
    if event.moment in ("prompt", "stop") and (cost := sessions.take(event.session, "end")):
        reporter.notice(Alert(cost))
    return saved
