"""What `uninstall` takes out of a project's files: what `init` added, as far as nobody has changed it."""

import os
from collections.abc import Callable

from spk_snap.api.hook_files import formats_at
from spk_snap.api.setup import extension_files as extension
from spk_snap.api.setup import texts
from spk_snap.api.setup.extension_records import without_us
from spk_snap.api.setup.files import cover_with_ignore_files, obstacle, read
from spk_snap.api.setup.hooks import removed_from
from spk_snap.audit.additions import fault_in_removing
from spk_snap.core import ignore_files
from spk_snap.core.programs import Failure
from spk_snap.core.results import RemovalPart, RemovalStep
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.trees import TreeView, below, parents
from spk_snap.core.system.reading import is_link
from spk_snap.core.text.lines import decode, lines_of, same_text
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.names import CONFIG_NAME, DEFAULT_STORE
from spk_snap.core.worktree.scan import Scan
from spk_snap.kits.hooks import OUR_HOOK
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.speckit import layouts
from spk_snap.merge.apply import unverified
from spk_snap.merge.content import format_of


def _fault(path: str, old: bytes, new: bytes) -> str | None:
    """A file that goes whole is known to be as we wrote it. One that stays must lose nothing but our part."""

    pointer = lines_of(texts.packaged("starter/pointer.md"))

    def is_ours(text: str) -> bool:
        return "snap" in text or text in pointer or text.startswith("**/")

    fault = None if is_bookkeeping(path) else fault_in_removing(format_of(path), old, new, is_ours)
    return fault and unverified(path, fault).text


class Removal:
    """Making one changes nothing. `unedited` gives the protected files that are as they were installed."""

    def __init__(self, workspace: Workspace, unedited: Callable[[], set[str]]) -> None:
        self._root, self.cover = workspace.root, cover_with_ignore_files(workspace)
        self.steps: list[RemovalStep] = []
        #: By real place: a file's bytes now, and what they are to be.
        self._edits: dict[str, tuple[bytes, bytes | None]] = {}
        self._take_hooks()
        self._take_extension(unedited)
        self._take_notes()
        self._take_starter("config", CONFIG_NAME, texts.config(None))
        self._take_ignores()

    @property
    def is_needed(self) -> bool:
        return bool(self._edits)

    def _read(self, path: str) -> bytes | None:
        return read(self._root, path) if os.path.isfile(os.path.join(self._root, path)) else None

    def _change(self, part: RemovalPart, path: str, old: bytes, new: bytes | None) -> None:
        place = os.path.join(self._root, path)
        if new is None and is_link(place) and part == "hook":
            new = b"{}\n"  # Something else may read the file behind the link.
        folder, name = os.path.split(place)
        place = os.path.join(os.path.realpath(folder), name) if new is None else os.path.realpath(place)
        if new == old or place in self._edits:
            return
        if why := obstacle(self.cover, place) or (new is not None and _fault(path, old, new)):
            self._keep(part, path, why)
        else:
            self._edits[place] = old, new
            self.steps.append(RemovalStep(part, "removed" if new is None else "updated", path))

    def _keep(self, part: RemovalPart, path: str, why: str) -> None:
        self.steps.append(RemovalStep(part, "kept", path, why))

    def _take_hooks(self) -> None:
        for form in formats_at(self._root):
            for path in form.files:
                if not (old := self._read(path)):
                    continue
                new = removed_from(form, old)
                self._change("hook", path, old, new)
                if new and OUR_HOOK.search(decode(new)):
                    self._keep("hook", path, "it names spk-snap hook in text of yours; take that out by hand")

    def _take_extension(self, unedited: Callable[[], set[str]]) -> None:
        try:
            records = without_us(self._root)
        except ValueError as error:
            self._keep("extension", extension.FOLDER, f"{error}; to remove it: specify extension remove snap")
            return
        paths = [*extension.own_files(self._root), *extension.command_files(self._root)]
        files = {path: data for path in paths if (data := self._read(path)) is not None}
        ours = unedited() if files else set()
        for path, data in files.items():
            if path in ours or extension.is_as_packaged(path, data):
                self._change("extension", path, data, None)
            else:
                self._keep("extension", path, "it may hold your edits")
        for path, new in records.items():
            self._change("extension", path, self._read(path) or b"", new)

    def _take_notes(self) -> None:
        """Notes that were written in stay, and so does what tells the agents to read them."""
        notes = self._read(texts.NOTES)
        if notes is not None and texts.is_our_notes(notes):
            self._take_starter("notes", texts.NOTES, texts.notes(None))
        if notes is None or self.steps[-1:] == [RemovalStep("notes", "removed", texts.NOTES)]:
            for path in texts.instruction_files(list(layouts.agents())):
                if old := self._read(path):
                    self._change("instructions", path, old, texts.without_pointer(path, old))

    def _take_ignores(self) -> None:
        for path in ignore_files.ignore_files(self._root):
            if "/" not in path and (old := self._read(path)):
                self._change("ignore", path, old, ignore_files.without_store(old))

    def _take_starter(self, part: RemovalPart, path: str, starter: bytes) -> None:
        if (data := self._read(path)) is None:
            return
        if same_text(data, starter):
            self._change(part, path, data, None)
        else:
            self._keep(part, path, "you have edited it")

    def _holds_store(self, folder: str) -> bool:
        return any(below(path, folder) for path in (DEFAULT_STORE, *self.cover.private))

    def applied_to(self, objects: ObjectStore, scan: Scan) -> Node:
        """The scanned tree without what goes, and without the folders that only that filled."""
        view, changes = TreeView(objects, scan.tree), dict[str, Node | None]()
        for place, (old, new) in self._edits.items():
            path = scan.cover.tree_path(place) or ""
            node = view.get(path)
            if node is None or (node.is_file and nodes.read(objects, node) != old):
                raise Failure(f"{shown(path)} was changed meanwhile")
            changes[path] = None if new is None else nodes.store_bytes(objects, new, node.permissions)
            if new is None:
                changes |= {up: None for up in parents(path) if not self._holds_store(up)}
        return trees.edit(objects, scan.tree, changes, scan.tree)
