"""Going through the hunks, key by key. Each decision is saved as it is made."""

import tempfile
from pathlib import Path
from typing import Literal

from spk_snap.api.project import Project
from spk_snap.cli.editor import run_editor
from spk_snap.cli.resolver.keyboard import Keyboard
from spk_snap.cli.resolver.screen import Screen, choices_of, decided_twin
from spk_snap.cli.terminal import aimed
from spk_snap.cli.words import sentence
from spk_snap.core.errors import BusyError, RefusedError
from spk_snap.core.results import Conflict, ConflictHunk

_SIDES: dict[str, Literal["ours", "theirs", "both"]] = {"y": "ours", "t": "theirs", "b": "both"}
_REST: dict[str, Literal["ours", "theirs"]] = {"Y": "ours", "T": "theirs"}
_SCROLLS = {"down": 1, "j": 1, "up": -1, "k": -1}
_PAGES = {" ": 1, "page down": 1, "page up": -1}
_HEAD_AND_FOOT = 12


class Walk:
    """A step is a hunk, or a file that has none. After the last comes a summary."""

    def __init__(self, project: Project, conflicts: list[Conflict]) -> None:
        self._project = project
        self._conflicts = conflicts
        self._steps = [
            (file, at) for file, each in enumerate(conflicts) for at in range(len(choices_of(each)))
        ]
        self._keyboard = Keyboard()
        self._step = self._next_undecided(0)
        self._scroll = 0
        self._with_base = False
        self._message = ""
        #: Edited text that was refused, by step, so that the editor opens on it again.
        self._drafts: dict[int, bytes] = {}

    def run(self) -> None:
        while True:
            with self._keyboard.taken():
                while (key := self._ask()) not in ("edit", "quit"):
                    self._obey(key)
            if key == "quit":
                return
            self._obey(key)

    def _ask(self) -> str:
        """Draw the step, and return the key, or "quit", "edit" or "same" where it means that here."""
        width, height = self._keyboard.size()
        screen, at_end = Screen(width, styled=self._keyboard.styled), self._step == len(self._steps)
        page = (
            screen.last(self._conflicts)
            if at_end
            else screen.hunk(self._conflicts, *self._steps[self._step], with_base=self._with_base)
        )
        room = height if self._keyboard.styled else height - 1  # A plain screen ends in a line break.
        rows, self._scroll = screen.fitted(page, room, self._scroll, self._message)
        self._keyboard.draw(rows)
        key, self._message = self._keyboard.key((width, height)), ""
        is_enter = key in ("\r", "\n")
        if key in ("q", "\x04") or (is_enter and at_end):
            return "quit"
        if is_enter and self._twin():
            return "same"
        if key == "e" and not at_end and self._conflicts[self._steps[self._step][0]].hunks:
            return "edit"
        return key

    def _obey(self, key: str) -> None:
        if key in _SCROLLS:
            self._scroll += _SCROLLS[key]
        elif key in _PAGES:
            self._scroll += _PAGES[key] * max(self._keyboard.size()[1] - _HEAD_AND_FOOT, 1)
        elif key == "o":
            self._with_base = not self._with_base
        elif key in ("p", "left", "\x7f", "\b"):
            self._go(max(self._step - 1, 0))
        elif key in ("s", "right"):
            self._go(min(self._step + 1, len(self._steps)))
        elif self._step < len(self._steps) and key in (*_SIDES, *_REST, "edit", "same"):
            try:
                self._decide(key)
            except (RefusedError, BusyError) as error:
                self._message = f"{sentence(error.message)} {aimed(error.hint)}"
            else:
                self._go(self._next_undecided(self._step + 1))

    def _decide(self, key: str) -> None:
        file, at = self._steps[self._step]
        conflict = self._conflicts[file]
        hunks = [hunk.number for hunk in conflict.hunks[at : at + 1]]
        side, text = _REST.get(key) or _SIDES.get(key), None
        if key in _REST:
            hunks += [hunk.number for hunk in conflict.hunks[at + 1 :] if not hunk.decided]
        elif key == "edit":
            text = self._edited(conflict, at)
        elif key == "same" and (twin := self._twin()):
            side = None if twin.decided == "edited" else twin.decided
            text = None if twin.text is None else twin.text.encode(errors="surrogateescape")
        (now,) = self._project.conflicts([conflict.path])
        if (now.base, now.ours, now.theirs) != (conflict.base, conflict.ours, conflict.theirs):
            raise RefusedError("this conflict has changed since it was shown", "Quit, and start again.")
        self._conflicts[file] = self._project.decide(conflict.path, side, content=text, hunks=hunks)
        self._drafts.pop(self._step, None)

    def _twin(self) -> ConflictHunk | None:
        file, at = self._steps[self._step]
        conflict = self._conflicts[file]
        twin = decided_twin(self._conflicts, conflict, conflict.hunks[at] if conflict.hunks else None)
        return twin[1] if twin else None

    def _edited(self, conflict: Conflict, at: int) -> bytes:
        hunk = conflict.hunks[at]
        ours, theirs = (text and text.removesuffix("\n") + "\n" for text in (hunk.ours, hunk.theirs))
        marked = f"<<<<<<< yours\n{ours}=======\n{theirs}>>>>>>> theirs\n"
        start = (marked if hunk.text is None else hunk.text).encode(errors="surrogateescape")
        with tempfile.TemporaryDirectory(prefix="spk-snap-") as folder:
            # The ending lets the editor colour it.
            path = Path(folder, "hunk" + Path(conflict.path).suffix)
            path.write_bytes(self._drafts.get(self._step, start))
            run_editor(str(path))
            self._drafts[self._step] = path.read_bytes()
        return self._drafts[self._step]

    def _go(self, step: int) -> None:
        self._step, self._scroll = step, 0

    def _next_undecided(self, start: int) -> int:
        for step, (file, at) in enumerate(self._steps[start:], start):
            if not choices_of(self._conflicts[file])[at]:
                return step
        return len(self._steps)
