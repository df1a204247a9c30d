"""Widening a scope by where its links lead, since installers write through links."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from spk_snap.core.results import Policy
from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import parents
from spk_snap.core.system.places import home_folder
from spk_snap.core.system.reading import is_link, within
from spk_snap.core.worktree.coverage import Coverage, outside_name, shown


def follow_named_links(cover: Coverage) -> Coverage:
    """Follow each protected path that is a link, or lies behind one, wherever it leads."""
    steps = {step for path in cover.scope.rules for step in (path, *parents(path))}
    links = {step for step in steps if is_link(cover.place(step))}
    linked = [path for path in cover.scope.rules if not links.isdisjoint((path, *parents(path)))]
    targets = {path: os.path.realpath(cover.place(path)) for path in linked}
    for path in sorted(linked, key=lambda path: (len(targets[path]), path)):
        target, scope = targets[path], cover.scope
        if within(cover.root, target) or within(home_folder(), target) or cover.is_hidden(path, folder=True):
            continue
        inside = cover.tree_path(target)
        if inside is None:
            inside = outside_name(path)
            scope = replace(scope, outside=scope.outside | {inside: target})
        elif not _may_join(cover, inside):
            continue
        cover = cover.with_scope(replace(scope, rules=_joined(scope.rules, inside, scope.rules[path])))
    return cover


def join_link_targets(cover: Coverage, links: Iterable[str]) -> tuple[Coverage, dict[str, str]]:
    """Protect the targets that are inside the project. Also returns the links that lead out of it."""
    rules, leaving = cover.scope.rules, dict[str, str]()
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
    return (
        cover if rules == cover.scope.rules else cover.with_scope(replace(cover.scope, rules=rules))
    ), leaving


def _may_join(cover: Coverage, path: str) -> bool:
    return is_safe_path(shown(path)) and not cover.is_hidden(path, folder=os.path.isdir(cover.place(path)))


def _joined(rules: dict[str, Policy], path: str, policy: Policy) -> dict[str, Policy]:
    """A target that has a rule of its own keeps it, unless the link asks for the strictest."""
    return rules | {path: policy} if policy == "keep" or path not in rules else rules
