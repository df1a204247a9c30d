"""What `init` has to add to the files of one project."""

import os
from collections.abc import Callable
from functools import partial
from typing import Literal

from msgspec import Struct

from spk_snap.api.hook import home_to_save
from spk_snap.api.hook_files import formats_at
from spk_snap.api.setup import texts
from spk_snap.api.setup.extension import ExtensionSetup
from spk_snap.api.setup.files import cover_with_ignore_files, obstacle, read
from spk_snap.api.setup.hooks import added_to
from spk_snap.core.errors import RefusedError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.ignore_files import hides_store, ignore_files, store_pattern, with_store
from spk_snap.core.programs import Programs
from spk_snap.core.reporter import Reporter
from spk_snap.core.results import SetupStep
from spk_snap.core.system.fs import save
from spk_snap.core.system.git_folders import checkout_top
from spk_snap.core.system.places import home_folder
from spk_snap.core.system.reading import is_link, names_in
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.hooks import HookFormat
from spk_snap.kits.speckit.agents import find_agents
from spk_snap.kits.speckit.bookkeeping import Bookkeeping

_SAVES_HOME = (
    "the hook also saves your agents' memory, instructions and skills in your home folder, but no login. "
    f"To turn that off, put home = false in {CONFIG_NAME}"
)


class Addition(Struct, frozen=True):
    part: Literal["config", "notes", "instructions", "hook", "ignore"]
    path: str
    #: From the file's bytes, or None, to what it should hold. Raises ValueError if that cannot be done.
    extend: Callable[[bytes | None], bytes]


def _extended(root: str, addition: Addition) -> bytes | None:
    """The file's new bytes; None if it needs no change."""
    current = read(root, addition.path)
    try:
        wanted = addition.extend(current)
    except ValueError as error:
        raise RefusedError(
            f"cannot add to {addition.path}: {error}", "Mend that file, then run the command again."
        ) from error
    return None if wanted == current else wanted


class Work:
    """What there is to do. Making one changes nothing; `blocked` is why nothing may be written."""

    def __init__(self, workspace: Workspace, blocked: str | None, *, agents: bool, hooks: bool) -> None:
        self._root = root = workspace.root
        self._blocked = blocked
        self.cover = cover_with_ignore_files(workspace)
        self.steps: list[SetupStep] = []
        self.warnings: list[str] = []
        #: By the real place of each file.
        self.additions: dict[str, Addition] = {}
        is_home = root == home_folder()
        if is_home and agents:
            raise UsageError(
                "--agents is for a Spec Kit project",
                Hint("For the home folder: ", ["--home", "init", "--hooks"]),
            )
        if not is_home:
            self._add(Addition("config", CONFIG_NAME, texts.config))
        has_notes = not is_home and self._add_notes()
        self.extension = ExtensionSetup(root, self.cover, blocked) if agents else None
        if self.extension and has_notes:
            for path in texts.instruction_files(self.extension.agents):
                self._add(Addition("instructions", path, partial(texts.with_pointer, path)))
        if hooks:
            installed = find_agents(root, Bookkeeping.of_folder(root)).keys
            for form in formats_at(root):
                if form.always or form.agent in installed:
                    self._add_hook(form)
            if not is_home and home_to_save([root]):
                self.warnings.append(_SAVES_HOME)
        if not is_home:
            self._add_ignores(workspace)

    def _add_hook(self, form: HookFormat) -> None:
        files = FolderFiles(self._root)
        holder = form.holder(files) or form.file
        if form.only_at_top and (top := checkout_top(self._root)) not in (None, self._root):
            why = f"{form.title} reads hooks only at the top of the repository, {top}"
            self.steps.append(SetupStep("hook", "skipped", holder, why))
            return
        hindrance = form.hindrance(files, holder)
        detail = hindrance.reason if hindrance else form.note
        if self._add(Addition("hook", holder, partial(added_to, form)), detail) and hindrance:
            self.warnings.append(f"the hook is in place, but {hindrance.reason}")

    def _add_ignores(self, workspace: Workspace) -> None:
        if not (pattern := store_pattern(workspace)):
            return
        for path in ignore_files(self._root):
            if "/" not in path:
                self._add(Addition("ignore", path, partial(with_store, workspace, path)))
            elif not hides_store(workspace, path, read(self._root, path) or b""):
                why = f"it is above the project; to keep the store out of packages, add the line {pattern}"
                self.steps.append(SetupStep("ignore", "skipped", path, why))

    def _add_notes(self) -> bool:
        """Returns whether the project will have notes that init made."""
        memory = os.path.join(self._root, texts.MEMORY)
        if is_link(memory) and not os.path.exists(memory):  # Perhaps to a disk that is not mounted.
            self.steps.append(
                SetupStep("notes", "skipped", texts.NOTES, "the memory folder is a broken link")
            )
            return False
        if not names_in(memory):
            return self._add(Addition("notes", texts.NOTES, texts.notes))
        there = os.path.isfile(os.path.join(self._root, texts.NOTES))
        if there and texts.is_our_notes(read(self._root, texts.NOTES) or b""):
            self.steps.append(SetupStep("notes", "present", texts.NOTES))
            return True
        self.steps.append(SetupStep("notes", "skipped", texts.NOTES, "the memory folder has files already"))
        return False

    def _add(self, addition: Addition, detail: str = "") -> bool:
        """Returns whether the file will hold the addition."""
        part, path = addition.part, addition.path
        place = os.path.realpath(os.path.join(self._root, path))
        if place in self.additions:  # CLAUDE.md is often a link to AGENTS.md.
            return True
        try:
            needed = _extended(self._root, addition) is not None
        except RefusedError:
            if not self._blocked:
                raise
            needed = True
        why = needed and (self._blocked or obstacle(self.cover, place))
        if why:
            self.steps.append(SetupStep(part, "skipped", path, why))
        elif needed:
            self.additions[place] = addition
            outcome: Literal["updated", "created"] = "updated" if os.path.exists(place) else "created"
            self.steps.append(SetupStep(part, outcome, path, detail))
        else:
            self.steps.append(SetupStep(part, "present", path, detail))
        return not why

    @property
    def is_needed(self) -> bool:
        return bool(self.additions) or (self.extension is not None and self.extension.is_needed)

    def do(self, programs: Programs, reporter: Reporter) -> None:
        if self.extension:
            self.extension.install(programs, reporter)
        for place, addition in self.additions.items():
            # Read again: specify takes seconds, and an edit made meanwhile is in no snapshot.
            if (data := _extended(self._root, addition)) is not None:
                save(place, data)
