"""One event of an agent, in one project. When nothing has changed, this loads almost nothing."""

from spk_snap.api.unchanged import newest_if_unchanged
from spk_snap.core.reporter import Alert, AlertForBoth, Reporter
from spk_snap.core.sessions import Event, Sessions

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


def on_event(root: str, event: Event, reporter: Reporter) -> "Snapshot | None":
    """Returns the snapshot, if it took one."""
    sessions, saved, newest = Sessions(root), None, newest_if_unchanged(root)
    try:
        if newest is None:
            from spk_snap.api.autosave import autosave
            from spk_snap.api.workspace import KitWorkspace

            saved, newest = autosave(KitWorkspace(root, reporter), event)
    finally:
        sessions.note(event, newest or "")
    if event.moment in ("prompt", "stop") and (cost := sessions.take(event.session, "end")):
        reporter.notice(Alert(cost))
    return saved
