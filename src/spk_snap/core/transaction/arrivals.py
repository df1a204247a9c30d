"""Paths that a manifest claims only once a command has run, as when it installs an agent from a catalog."""

import os
from contextlib import suppress

from spk_snap.core.repo.scope import widened
from spk_snap.core.reporter import some
from spk_snap.core.system import reading
from spk_snap.core.transaction.transaction import Transaction
from spk_snap.kits.speckit.claimed import claimed_paths


class Arrivals:
    """Made before the command. A path may join the transaction only if we saw that it was not there."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._told: set[str] = set()
        root, rules = transaction.workspace.root, transaction.record.scope.rules
        #: The names in the root, and in those folders of it where an agent might live.
        self._seen: dict[str, set[str]] = {}
        self._look(root, "")
        for name in self._seen.get("", ()):
            if name.startswith(".") and name not in rules:
                self._look(root, name)

    def _look(self, root: str, folder: str) -> None:
        with suppress(OSError):
            # Without regard to case, which some file systems ignore.
            self._seen[folder] = {name.lower() for name in os.listdir(os.path.join(root, folder))}

    def _was_absent(self, path: str) -> bool:
        top, second, *_ = [*path.split("/"), ""]
        if "" in self._seen and top.lower() not in self._seen[""]:
            return True
        is_link = reading.is_link(os.path.join(self._transaction.workspace.root, top))
        return bool(second) and top in self._seen and second.lower() not in self._seen[top] and not is_link

    def take_in(self) -> None:
        workspace = self._transaction.workspace
        cover = workspace.cover(self._transaction.record.scope)
        claimed = widened(cover, claimed_paths(workspace.root, cover.is_under_root)).scope.rules
        arrived = [path for path in claimed if path not in cover.scope.rules and path not in self._told]
        self._told.update(arrived)
        if new := list(filter(self._was_absent, arrived)):
            self._transaction.update(scope=widened(cover, new).scope)
        if late := [path for path in arrived if path not in new]:
            workspace.reporter.notice(
                f"the command claimed {some(late)}, which was not saved first, so a rollback leaves it as it "
                "is. It is protected from now on"
            )
