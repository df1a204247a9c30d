"""The stored versions of a path, in which a base may be found."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from spk_snap.core.errors import DamagedError
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.store import Store
from spk_snap.core.store.trees import TreeView


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def views(self) -> list[TreeView]:
        roots = set()
        for entry in self._store.catalog.entries:
            with suppress(DamagedError, FileNotFoundError):
                roots |= {state.tree for _, state in self._store.record(entry.id).states()}
        return [TreeView(self._store.objects, root) for root in roots]

    def versions(self, path: str) -> Iterator[Node]:
        found = set()
        for view in self.views:
            with suppress(DamagedError):
                found.add(view.file(path))
        return (node for node in found if node)
