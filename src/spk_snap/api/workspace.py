"""The workspace that knows the kits: this is where they, and the merge, plug into the core."""

import re
from collections.abc import Callable, Sequence

from spk_snap.core.reconciled import Reconciled
from spk_snap.core.reporter import some
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record, Scope
from spk_snap.core.text.diff import matches
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.scan import Scan
from spk_snap.kits.kit import active_kits, all_kits, is_bookkeeping, scope_of
from spk_snap.kits.lock_markers import locked_by
from spk_snap.kits.speckit.claimed import claimed_paths, generic_folders, likely_paths


class KitWorkspace(Workspace):
    def scope(self, command: Sequence[str] = ()) -> Scope:
        return scope_of(active_kits(self.root, command), self.config)

    def claimed_paths(self, cover: Coverage, command: Sequence[str] = ()) -> list[str]:
        listed = claimed_paths(self.root, cover.is_under_root)
        return [*generic_folders(self.root, command), *likely_paths(command), *listed]

    def reconcile(self, record: Record, raw: Scan, command: Sequence[str]) -> Reconciled:
        from spk_snap.api.merging import after_command
        from spk_snap.core.system.programs import bash, is_shell_script

        result = after_command(self, self.objects, record, raw, command)
        merged = [note.path for note in result.account.notes if note.action == "merged"]
        if (scripts := list(filter(is_shell_script, merged))) and not bash():
            self.reporter.notice(
                f"there is no bash here to check that these still parse once merged: {some(scripts)}"
            )
        return result

    def locked_by(self) -> str | None:
        return super().locked_by() or locked_by(self.root)

    def is_bookkeeping(self, path: str) -> bool:
        return is_bookkeeping(path)

    def is_instructions(self, path: str) -> bool:
        return path == ".claude/CLAUDE.md" or any(path in kit.instructions for kit in all_kits())

    def is_shipped(self, path: str) -> bool:
        return "speckit" in path or any(matches(path, kit.ships) for kit in all_kits())

    def holds_hook(self, path: str, read: Callable[[], bytes]) -> bool:
        may_hold = path.endswith((".json", ".js")) and path.startswith(".")
        return may_hold and re.search(rb"spk[-_]snap\S*\s[^\n]*?\bhook\b", read()) is not None

    def merge_file(self, path: str, base: Node, ours: Node, theirs: Node) -> Node | None:
        from spk_snap.merge.apply import Edit, Merger

        return Merger(self.objects).cleanly(Edit(path, base, ours), theirs)

    def has_prompt_hook(self) -> bool:
        from spk_snap.kits.hooks import is_installed

        return is_installed(self.root)
