"""What the agents' sessions are doing now: whose turn is open, which tools run, and what is still to be said.

Each fact is a small file in the spare, so hooks that run side by side, twice, or are killed cannot spoil
them. An idle hook uses this, so it loads little. None of it is durable: without it, a change is only taken
for the user's.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from xxhash import xxh3_64_hexdigest

from spk_snap.core.system.places import folder_identity, project_state_folder

#: The points at which an agent calls us. "check" is a prompt that was not the user's.
MOMENTS = ("prompt", "check", "before", "after", "failed", "stop")
#: An agent that was killed never says that its tool or its turn has ended.
_FORGET_AFTER_SECONDS = 24 * 3600
_MOST_PROMPTS = 2000


class Event:
    """One call of the hook. Only its agent and its session are ever stored."""

    def __init__(
        self,
        moment: str,
        agent: str = "",
        session: str = "",
        call: str = "",
        command: str = "",
        cwd: str = "",
        *,
        tool_input: str = "",
        file: str = "",
        reports_tools: bool = True,
        has_failed: Callable[[], bool] = lambda: False,
    ) -> None:
        self.moment, self.agent, self.session = moment, agent, session
        #: The id of the tool's call, and for a shell its command line and folder.
        self.call, self.command, self.cwd = call, command, cwd
        #: All that the tool was given, as text.
        self.tool_input = tool_input or command
        #: For a tool that writes one file: its path.
        self.file = os.path.join(cwd, file) if file else ""
        #: The id of the turn, if this begins one. It is the same in a project and in the home folder.
        self.new_turn = os.urandom(8).hex()
        #: False for an agent that has only the prompt hook.
        self.reports_tools = reports_tools
        #: For an agent that has no event for a tool that failed. To ask may take a read.
        self.has_failed = has_failed


class OpenTurn:
    def __init__(self, key: str, fields: list[str], began: float) -> None:
        self.key, self.began = key, began
        self.id, self.agent, self.session = fields
        #: When each tool that still runs began, in nanoseconds by the file system's clock.
        self.calls: dict[str, int] = {}
        #: Whether the agent reports more than prompts.
        self.reports_tools = False


class Sessions:
    def __init__(self, root: str) -> None:
        self._folder = os.path.join(project_state_folder(root), folder_identity(root), "runtime", "agents")

    def open_turns(self) -> dict[str, OpenTurn]:
        """By session, the most recent last."""
        names, turns = self._names(), []
        for name in names:
            key, _, kind = name.partition(".")
            with suppress(OSError):
                touched = os.stat(self._place(name)).st_mtime
                if key and time.time() - touched > _FORGET_AFTER_SECONDS:
                    os.unlink(self._place(name))
                elif kind == "turn" and len(fields := self._read(name).split("\n")) == 3:
                    turns.append(OpenTurn(key, fields, touched))
        for turn in turns:
            turn.reports_tools = f"{turn.key}.tools" in names
            for name in names:
                if name.startswith(f"{turn.key}.call-"):
                    with suppress(OSError):
                        turn.calls[name] = os.stat(self._place(name)).st_mtime_ns
        return {turn.session: turn for turn in sorted(turns, key=lambda turn: turn.began)}

    def start_of_call(self, event: Event) -> tuple[str, int]:
        """The snapshot that shows the files as this tool found them, if one does; and when the tool began."""
        with suppress(OSError):
            return self._read(_call_name(event)), os.stat(self._place(_call_name(event))).st_mtime_ns
        return "", 0

    def note(self, event: Event, newest: str = "") -> None:
        """Take the event into account, once all that came before it is saved in the snapshot `newest`."""
        key, moment = _key(event.session), event.moment
        names = [name for name in self._names() if name.startswith(f"{key}.")]
        is_open = f"{key}.turn" in names
        if moment == "prompt" or (moment == "check" and not is_open):
            self._mark_prompt(newest)
        if moment in ("prompt", "stop"):
            over = ("turn", "call-", "said-") if moment == "prompt" else ("turn", "call-")
            for name in names:
                if name.partition(".")[2].startswith(over):
                    self._remove(name)
        if moment == "prompt" or (moment in ("check", "before") and not is_open):
            self._write(f"{key}.turn", "\n".join([event.new_turn, event.agent, event.session]))
        if event.reports_tools:
            self._write(f"{key}.tools", "")
        if moment == "before" and _call_name(event) not in names:
            self._write(_call_name(event), newest)
        if moment in ("after", "failed"):
            self._remove(_call_name(event))

    def prompts(self) -> list[str]:
        """The snapshots that show the files as they were at a prompt."""
        return self._read(".prompts").split()

    def _mark_prompt(self, ulid: str) -> None:
        marked = self.prompts()
        if ulid and ulid not in marked[-1:]:
            self._write(".prompts", "\n".join([*marked[-_MOST_PROMPTS:], ulid]))

    # A message waits until the agent calls at a moment when it can show one. `box` is "user", "model", or
    # "end" for what the user is to hear once the turn is over.

    def post(self, session: str, box: str, text: str, *, replace: bool = False) -> bool:
        """Returns False if it could not be kept."""
        name = f"{_key(session)}.{box}"
        texts = [text] if replace else [self._read(name), text]
        if not any(texts):
            self._remove(name)
            return True
        return self._write(name, "\n".join(filter(None, texts)))

    def take(self, session: str, box: str) -> str:
        """Of two hooks that ask at once, only one gets it."""
        name = f"{_key(session)}.{box}"
        text = self._read(name)
        return text if text and self._remove(name) else ""

    def is_news(self, session: str, text: str) -> bool:
        """True once in each turn for each text."""
        name = f"{_key(session)}.said-{_key(text)}"
        if os.path.exists(self._place(name)):
            return False
        self._write(name, "")
        return True

    def told_up_to(self) -> str:
        """The newest snapshot whose losses the user has heard of."""
        return self._read(".told")

    def set_told(self, ulid: str) -> None:
        self._write(".told", ulid)

    def _place(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _names(self) -> list[str]:
        with suppress(OSError):
            return os.listdir(self._folder)
        return []

    def _read(self, name: str) -> str:
        with suppress(OSError), open(self._place(name), "rb") as file:
            return file.read().decode(errors="replace")
        return ""

    def _write(self, name: str, text: str) -> bool:
        draft = self._place(f"draft.{os.getpid()}-{os.urandom(4).hex()}")
        try:
            with suppress(FileExistsError):
                os.mkdir(self._folder, 0o700)  # Never its parents: a project without a spare gets none.
            with open(draft, "wb") as file:
                file.write(text.encode(errors="replace"))
            os.replace(draft, self._place(name))
        except OSError:
            return False
        return True

    def _remove(self, name: str) -> bool:
        with suppress(OSError):
            os.unlink(self._place(name))
            return True
        return False


def _key(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="replace"))


def _call_name(event: Event) -> str:
    return f"{_key(event.session)}.call-{_key(event.call)}"
