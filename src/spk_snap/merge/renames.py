"""Taking the user's edits along where a file was renamed in a way that no table knows."""

import posixpath
import re
from collections.abc import Iterable

from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import Difference, below, parents
from spk_snap.core.system import git
from spk_snap.kits import thresholds
from spk_snap.kits.text.likeness import compared, is_version_of
from spk_snap.merge.context import Context
from spk_snap.merge.follow import hand_over
from spk_snap.merge.outcome import Fate, Fates
from spk_snap.merge.stored import with_mode


def follow_renames(context: Context, fates: Fates, steps: list[Difference]) -> None:
    """Take each edited file that is no longer in use to the new file that is most like its base."""
    added = {step.path: step.new for step in steps if step.new and not step.old and step.path in fates}
    unused = _put_back(fates, steps) + (_left_behind(context, fates, steps) if added else [])
    files = trees.walk(context.old.objects, context.old.view.root) if added and unused else ()
    roles = {context.role_of(path) for path, node in files if node.is_file}
    for path in unused:
        # A new file whose role was there before has only moved. It is no other file under a new name.
        taken = roles - {context.role_of(path)}
        _follow(
            context,
            fates,
            path,
            {each: node for each, node in added.items() if context.role_of(each) not in taken},
        )


def _follow(context: Context, fates: Fates, path: str, added: dict[str, Node]) -> None:
    ours, new = context.old.view.file(path), context.new.view.get(path)
    if not (ours and ours.is_file and (base := context.authorship(path, ours).base)):
        return
    if link := new if new and new.is_link else None:
        targets = [
            context.new.layout.tree_path(context.new.layout.resolved(context.new.layout.shown_path(path)))
        ]
    else:
        free = {each: node for each, node in added.items() if not fates.of(each).notes}
        targets = _most_alike(context, base.node, free, path)
    left = [hand_over(context, fates, path, ours, each) for each in filter(context.is_merged, targets)]
    if left and all(each and each.retired for each in left):
        fates[path] = Fate(base=link) if link else _vacated(context, fates, path, ours, targets[0])


def _vacated(context: Context, fates: Fates, path: str, ours: Node, target: str) -> Fate:
    """The fate of a file whose edits have moved. One that a manifest still lists must not go missing."""
    new = context.new
    if not (new.view.file(path) and new.layout.origin(path).digest):
        return Fate(retired=True)
    others = (
        each for each, _ in trees.walk(new.objects, new.view.root) if each != path and context.is_merged(each)
    )
    called = _file_names(new.text(node) for node in map(fates.live, others) if node)
    base = context.authorship(path, ours, new.view.file(target)).base
    shipped = new.listed_form(path, base.node) if base else None
    name = posixpath.basename(path)
    users = git.files_with(new.root, [name])
    is_free = name.encode() not in called and users is not None and all(map(new.layout.cover.covers, users))
    return Fate(live=with_mode(shipped, ours.permissions)) if shipped and is_free else Fate()


def _put_back(fates: Fates, steps: list[Difference]) -> list[str]:
    """The files that the command removed or turned into links, and that hold something of the user's."""
    gone = (step for step in steps if step.old_file and not (step.new and step.new.is_file))
    return [step.path for step in gone if fates.of(step.path).live == step.old_file]


def _left_behind(context: Context, fates: Fates, steps: list[Difference]) -> list[str]:
    """Shipped files that an installer left in place, but took off its manifests or no longer calls.

    Spec Kit leaves a template or an edited script both in place and in its manifest.
    """
    old, new, installer = context.old, context.new, context.installer
    if not installer:
        return []
    listed = {name: old.layout.tree_path(old.layout.path_of(name)) for name in installer.before.listed}
    unchanged = {name: path for name, path in listed.items() if path not in fates and new.view.file(path)}
    replaced = [step.old_file for step in steps if step.old_file and old.layout.origin(step.path).digest]
    called = _file_names(map(old.text, replaced))
    idle = [name for name in unchanged if posixpath.basename(name).encode() in called]
    if idle:
        called = _file_names(
            installer.after.files.read(name) for name in installer.after.listed.keys() - idle
        )
        idle = [name for name in idle if posixpath.basename(name).encode() not in called]
    return [unchanged[name] for name in sorted({*idle, *installer.unlisted()} & unchanged.keys())]


def _file_names(texts: Iterable[bytes | None]) -> set[bytes]:
    return {word.strip(b".") for text in texts for word in set(re.findall(rb"[\w.-]+", text or b""))}


def _most_alike(context: Context, base: Node, added: dict[str, Node], near: str) -> list[str]:
    """The new file that has most of the shipped lines, and little else. Each agent may have a copy of it."""
    scores, shipped = [], context.old.text(base)
    for path, node in added.items():
        if posixpath.splitext(path)[1] == posixpath.splitext(near)[1] and node.is_file:
            extra, missing, size = compared(shipped, context.new.text(node))
            if size >= thresholds.RENAMED_FILE_LINES and is_version_of(missing, size) and extra <= size:
                shared = sum(below(path, folder) for folder in parents(near))
                scores.append(((-bool(shared), missing + extra, -shared), path))
    best = [path for score, path in scores if score == min(scores)[0]]
    return best if len({path.partition("/")[2] for path in best}) == 1 else []
