"""A scope laid over a real project: which paths it covers, where each one is, and where its links lead."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NewType

from msgspec.structs import replace

from spk_snap.core.results import Policy
from spk_snap.core.store import trees
from spk_snap.core.store.records import Scope, is_safe_path
from spk_snap.core.store.trees import LITTER, OUTSIDE, below, is_git_name, parents
from spk_snap.core.system.fs import TEMP_PREFIX
from spk_snap.core.system.git_folders import is_linked_worktree
from spk_snap.core.system.places import home_folder
from spk_snap.core.system.reading import is_link, within
from spk_snap.core.worktree.withheld import Ban, Withheld

_NEVER = frozenset((b"node_modules", b".venv", b"__pycache__", *LITTER))
_TEMP = TEMP_PREFIX.encode()


#: A path as the user and the kits know it. A plain `str` is a tree's path.
ShownPath = NewType("ShownPath", str)


def shown(path: str) -> ShownPath:
    return ShownPath(trees.shown(path))


def _outside_name(link: str) -> str:
    return OUTSIDE + link.replace("/", OUTSIDE)


def is_left_out(name: bytes) -> bool:
    return name in _NEVER or name.startswith(_TEMP) or is_git_name(name)


class Coverage:
    """No scope may cover `private`, which holds our own folders, or `bans`, whatever a record says."""

    def __init__(
        self, root: str, scope: Scope, private: Iterable[str] = (), bans: Sequence[Ban] = ()
    ) -> None:
        self.root = root
        self.scope = scope
        self.own_folders = list(private)
        self.private = [path for path in map(self.tree_path, self.own_folders) if path]
        self._bans = bans
        self._outside = sorted(scope.outside, key=len, reverse=True)
        self.withheld = Withheld((path, ban) for ban in bans for path in self._paths_of(ban.place))
        self.skip = frozenset(path.lower() for path in (*scope.skip, *self.private))
        self._skips_in = {path.rpartition("/")[0] for path in self.skip}
        #: The answers of `is_hidden` for the folders that it has met.
        self._hidden = {"": False}
        self.matches = _matcher(scope.exclude)
        rules = scope.rules
        #: The paths that the rules name, and the folders above them.
        self.named = frozenset(step for path in rules for step in (path, *parents(path)))
        #: The topmost protected paths.
        self.roots = frozenset(path for path in rules if not any(up in rules for up in parents(path)))
        self._root_folders = tuple(f"{path}/" for path in self.roots)
        #: For the root, and each unprotected folder on the way to a protected path: the names to look at.
        self.on_the_way: dict[str, set[str]] = {"": set()}
        for path in self.roots:
            for step in (path, *parents(path)):
                folder, _, name = step.rpartition("/")
                self.on_the_way.setdefault(folder, set()).add(name)

    def with_scope(self, scope: Scope) -> "Coverage":
        return Coverage(self.root, scope, self.own_folders, self._bans)

    def _paths_of(self, place: str) -> list[str]:
        """Every path that a folder may have in a tree: its own, and that of a followed link to it."""
        path = self.tree_path(place)
        if path is None:
            return []
        return [path, _outside_name(path)] if _outside_name(path) in self.scope.outside else [path]

    def place(self, path: str) -> str:
        """The real location of a tree's path."""
        base = self.root
        if path.startswith(OUTSIDE):
            top, _, path = path.partition("/")
            base = self.scope.outside[top]
        return base.removesuffix(os.sep) + os.sep + path.replace("/", os.sep) if path else base

    def tree_path(self, place: str) -> str | None:
        """The reverse of `place`. None for what lies beyond the project and its followed links."""
        for name, base in (("", self.root), *self.scope.outside.items()):
            if within(place, base):
                rest = place[len(base) :].strip(os.sep).replace(os.sep, "/")
                return "/".join(part for part in (name, rest) if part)
        return None

    def behind_links(self, path: str) -> str:
        """The reverse of `shown`."""
        for name in self._outside:
            if below(path, shown(name)):
                return name + path[len(shown(name)) :]
        return path

    def is_skipped(self, path: str) -> bool:
        # Without regard to case, which some file systems ignore.
        return path.lower() in self.skip or shown(path).lower() in self.skip or self.withheld.has(path)

    def skips_in(self, folder: str) -> bool:
        is_listed = folder.lower() in self._skips_in or shown(folder).lower() in self._skips_in
        return is_listed or self.withheld.may_be_in(folder)

    def is_excluded(self, path: str, *, folder: bool) -> bool:
        """Whether this entry is left out; its parents are not considered."""
        name = os.fsencode(path.rpartition("/")[2])
        if is_left_out(name) or self.is_skipped(path):
            return True
        return self.matches is not None and self.matches(f"{shown(path)}/" if folder else shown(path))

    def is_hidden(self, path: str, *, folder: bool = False) -> bool:
        """Whether this entry or a folder above it is left out."""
        above = path.rpartition("/")[0]
        if above not in self._hidden:
            # The search ends at the first folder that is known not to be hidden.
            unknown = takewhile(lambda each: self._hidden.get(each, True), parents(path))
            self._hidden[above] = any(self.is_excluded(parent, folder=True) for parent in unknown)
        return self._hidden[above] or self.is_excluded(path, folder=folder)

    def is_worktree(self, folder: str) -> bool:
        """Whether this is now a linked git worktree, which holds an agent's work and is left alone.

        One that a rule names, or leads into, is protected on purpose, as when the specs have a branch.
        """
        return folder not in self.named and is_linked_worktree(self.place(folder))

    def is_under_root(self, path: str) -> bool:
        return f"{path}/".startswith(self._root_folders)

    def covers(self, path: str, *, folder: bool = False) -> bool:
        return self.is_under_root(path) and not self.is_hidden(path, folder=folder)

    def policy(self, path: str) -> Policy:
        """The policy of the longest matching rule. A folder on the way to one is only tracked."""
        rules = self.scope.rules
        while path and path not in rules:
            path = path.rpartition("/")[0]
        return rules.get(path, "track")


def _matcher(patterns: list[str]) -> Callable[[str], bool] | None:
    if not patterns:
        return None
    from spk_snap.core.text.patterns import matcher  # It loads pathspec, which few projects need.

    return matcher(patterns)


def follow_named_links(cover: Coverage) -> Coverage:
    """Follow each protected path that is a link, or lies behind one, since installers write through links."""
    links = {step for step in cover.named if is_link(cover.place(step))}
    linked = [path for path in cover.scope.rules if not links.isdisjoint((path, *parents(path)))]
    targets = {path: os.path.realpath(cover.place(path)) for path in linked}
    for path in sorted(linked, key=lambda path: (len(targets[path]), path)):
        target, scope = targets[path], cover.scope
        if within(cover.root, target) or within(home_folder(), target) or cover.is_hidden(path, folder=True):
            continue
        inside = cover.tree_path(target)
        if inside is None:
            inside = _outside_name(path)
            scope = replace(scope, outside=scope.outside | {inside: target})
        elif not _may_join(cover, inside):
            continue
        cover = cover.with_scope(replace(scope, rules=_joined(scope.rules, inside, scope.rules[path])))
    return cover


def join_link_targets(cover: Coverage, links: Iterable[str]) -> tuple[Coverage, dict[str, str]]:
    """Protect the targets that are inside the project. Also returns the links that lead out of it."""
    rules = cover.scope.rules
    leaving: dict[str, str] = {}
    for link in links:
        if not cover.is_under_root(link):
            continue
        target = os.path.realpath(cover.place(link))
        inside, policy = cover.tree_path(target), cover.policy(link)
        if inside is None:
            leaving[shown(link)] = target
        elif _may_join(cover, inside) and (
            not cover.is_under_root(inside) or (policy == "keep" and cover.policy(inside) == "merge")
        ):
            rules = _joined(rules, inside, policy)
    if rules != cover.scope.rules:
        cover = cover.with_scope(replace(cover.scope, rules=rules))
    return cover, leaving


def _may_join(cover: Coverage, path: str) -> bool:
    return is_safe_path(shown(path)) and not cover.is_hidden(path, folder=os.path.isdir(cover.place(path)))


def _joined(rules: dict[str, Policy], path: str, policy: Policy) -> dict[str, Policy]:
    """A target that has a rule of its own keeps it, unless the link asks for the strictest."""
    return rules | {path: policy} if policy == "keep" or path not in rules else rules
