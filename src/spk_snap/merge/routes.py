"""Which file takes which file's edits after a command. An edit in a file that nothing reads is lost."""

import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import below, parents
from spk_snap.kits import thresholds
from spk_snap.kits.text.likeness import compared, is_version_of
from spk_snap.merge.edits import Command


class Route(NamedTuple):
    source: str
    target: str
    #: A switch to another agent is a change of layout.
    kind: Literal["same path", "layout", "rename", "carry"]
    #: Another name for it: the link by which the agent read the source, or for a carry its key in the lock.
    alias: str = ""


def find_routes(command: Command) -> list[Route]:
    """A file's own edits come first. One that moves has none at its old path, unless that is still in use."""
    moved = list(_to_new_layouts(command))
    moved += _to_new_names(command, moved)
    leaving = {*command.retired, *(route.source for route in moved)} - {route.target for route in moved}
    written = (path for path, step in command.steps.items() if step.new_file and command.is_merged(path))
    return [Route(path, path, "same path") for path in written if path not in leaving] + moved


def _to_new_layouts(command: Command) -> Iterator[Route]:
    """One file can lie behind several links. The largest source comes first, as others only point to it."""
    before, after = command.before, command.after
    for name, earlier in command.installer.successors().items() if command.installer else ():
        target = after.resolved(name)
        theirs = None if command.is_omitted(target) else after.file(target)
        links = {before.resolved(path): path for path in earlier}
        sources = {path: node for path in links if (node := before.file(path)) and path != target}
        for path, ours in sorted(sources.items(), key=lambda item: -item[1].size):
            found = command.find(path, ours, theirs)
            if found.is_unedited or (theirs and found.author.state != "own"):
                yield Route(path, target, "layout", links[path] if links[path] != path else "")


def _to_new_names(command: Command, known: list[Route]) -> list[Route]:
    """Renames that no table knows: from a file that is out of use to the new one most like its base."""
    steps, routes = command.steps, list[Route]()
    added = {
        path: step.new_file
        for path, step in steps.items()
        if step.new_file and not step.old and command.is_merged(path) and not command.is_omitted(path)
    }
    gone = [path for path, step in steps.items() if step.old_file and not command.after.file(path)]
    unused = gone + (_left_in_place(command) if added else [])
    routed = {route.source for route in known}
    taken = {route.target for route in known if not command.found[route.source].is_unedited}
    for path in unused:
        ours, link = command.before.file(path), command.after.get(path)
        is_link = link is not None and link.is_link
        if not ours or path in routed or not command.is_merged(path) or not (added or is_link):
            continue
        found = command.find(path, ours)
        if not found.edit.base or (path in steps and found.is_unedited):
            continue
        if is_link:
            targets = [each for each in [command.after.resolved(path)] if command.after.file(each)]
        else:
            free = {each: node for each, node in added.items() if each not in taken}
            targets = _most_alike(command, found.edit.base, free, path)
        routes += [Route(path, target, "rename") for target in targets if command.is_merged(target)]
        if not found.is_unedited:
            taken.update(targets)
    return routes


def _left_in_place(command: Command) -> list[str]:
    """Shipped files that an installer did not touch, but took off its manifests or no longer calls.

    Spec Kit leaves a template or an edited script both in place and in its manifest.
    """
    installer, before = command.installer, command.before
    if not installer:
        return []
    listed = {name: before.path_of(name) for name in installer.before.listed}
    unchanged = {name: path for name, path in listed.items() if path not in command.steps}
    replaced = before.calls_among(path for path in command.steps if before.origin(path).digest)
    idle = {name for name, path in unchanged.items() if any(replaced.mentions(path))}
    in_use = command.after.calls_among(map(command.after.path_of, installer.after.listed.keys() - idle))
    idle = {name for name in idle if not any(in_use.mentions(unchanged[name]))}
    return [unchanged[name] for name in sorted({*idle, *installer.unlisted()} & unchanged.keys())]


def _most_alike(command: Command, base: Node, added: dict[str, Node], near: str) -> list[str]:
    """The new file that has most of the shipped lines, and little else. Each agent may have a copy of it."""
    scores, shipped = [], command.old.text(base)
    for path, node in added.items():
        if posixpath.splitext(path)[1] == posixpath.splitext(near)[1] and node.is_file:
            extra, missing, size = compared(shipped, command.new.text(node))
            if size < thresholds.RENAMED_FILE_LINES or not is_version_of(missing, size) or extra > size:
                continue
            # A new file whose role was there before has only moved. It is no other file under a new name.
            if (role := command.role_of(path)) == command.role_of(near) or role not in command.earlier_roles:
                shared = sum(below(path, folder) for folder in parents(near))
                scores.append(((not shared, missing + extra, -shared), path))
    best = [path for score, path in scores if score == min(scores)[0]]
    return best if len({path.partition("/")[2] for path in best}) == 1 else []
