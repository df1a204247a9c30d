"""Taking the user's edits to where their files have moved, and clearing away the files left behind.

An edit in a file that its agent no longer reads is as good as lost.
"""

import posixpath
import re
from collections.abc import Iterable

from msgspec.structs import replace

from spk_snap import codes, thresholds
from spk_snap.audit.states import Move
from spk_snap.merge.context import Context
from spk_snap.merge.outcome import Fate, Fates, kept
from spk_snap.merge.stored import with_mode
from spk_snap.merge.transfer import CannotCarry, Edited, carried
from spk_snap.store import trees
from spk_snap.store.nodes import Node
from spk_snap.store.trees import Difference, below, parents
from spk_snap.text.likeness import compared, is_version_of
from spk_snap.worktree.coverage import shown


def follow_layouts(context: Context, fates: Fates, successors: dict[str, list[str]]) -> None:
    """`successors` has the earlier paths of each current file. One file can lie behind several links."""
    before, after = context.old.installed.files, context.new.installed.files
    targets = {name: after.resolved(after.cover.behind_links(name)) for name in successors}
    current, left = set(targets.values()), dict[str, Fate]()
    for name, target in targets.items():
        places = {before.resolved(path): path for path in map(before.cover.behind_links, successors[name])}
        sources = {path: node for path in places if (node := before.view.file(path)) and path != target}
        for path, ours in sorted(sources.items(), key=lambda item: -item[1].size):
            fate = _hand_over(context, fates, path, ours, target)
            if fate is None or path in current:
                continue
            if left.get(path, Fate(retired=True)).retired:
                left[path] = fate
            if fate.retired and (link := before.view.get(places[path])) and link.is_link:
                left[places[path]] = Fate(retired=True)
    for path, fate in left.items():
        origin = context.new.installed.origin(path)
        # Keep the old path if it is still shipped as a stub.
        is_stub = fate.retired and origin.digest and origin.installation.role(shown(path))
        fates[path] = Fate(base=after.view.get(path)) if is_stub else fate


def follow_renames(context: Context, fates: Fates, steps: list[Difference]) -> None:
    """Take each edited file that is no longer in use to the new file that is most like its base."""
    added = {step.path: step.new for step in steps if step.new and not step.old and step.path in fates}
    # A new file whose role was there before has only moved. It is no other file under a new name.
    files = trees.walk(context.old.objects, context.old.view.root) if added else ()
    taken = {context.role_of(path) for path, node in files if node.is_file}
    for path in [*_put_back(fates, steps), *(_left_behind(context, fates, steps) if added else ())]:
        ours, new = context.old.view.file(path), context.new.view.get(path)
        if not (ours and ours.is_file and (base := context.authorship(path, ours).base)):
            continue
        if link := new if new and new.is_link else None:
            targets = [context.new.installed.files.resolved(path)]
        else:
            free = {
                each: node
                for each, node in added.items()
                if not fates.of(each).notes
                and (context.role_of(each) == context.role_of(path) or context.role_of(each) not in taken)
            }
            targets = _most_alike(context, base.node, free, path)
        left = [_hand_over(context, fates, path, ours, each) for each in targets if context.is_merged(each)]
        if left and all(each and each.retired for each in left):
            fates[path] = Fate(base=link) if link else _vacated(context, fates, path, ours, targets[0])


def _vacated(context: Context, fates: Fates, path: str, ours: Node, target: str) -> Fate:
    """The fate of a file whose edits have moved. One that a manifest still lists must not go missing."""
    new = context.new
    if not (new.view.file(path) and new.installed.origin(path).digest):
        return Fate(retired=True)
    others = (
        each for each, _ in trees.walk(new.objects, new.view.root) if each != path and context.is_merged(each)
    )
    called = _file_names(new.text(node) for node in map(fates.live, others) if node)
    base = context.authorship(path, ours, new.view.file(target)).base
    shipped = new.listed_form(path, base.node) if base else None
    is_free = posixpath.basename(path).encode() not in called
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
    listed = {name: old.installed.tree_path(name) for name in installer.before.listed}
    unchanged = {name: path for name, path in listed.items() if path not in fates and new.view.file(path)}
    replaced = [step.old_file for step in steps if step.old_file and old.installed.origin(step.path).digest]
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


def _hand_over(context: Context, fates: Fates, path: str, ours: Node, target: str) -> Fate | None:
    """Put the edits of `path` into `target`. Returns the fate of `path`, or None if it is the user's own."""
    theirs, fate, conflict = fates.live(target), fates.of(target), context.conflicts.get(path)
    author = context.authorship(path, ours, theirs)
    if author.is_unedited and not conflict:
        return Fate(retired=True, unedited=True)
    if theirs is None or author.state == "own":
        return None

    def stays(why: str) -> Fate:
        detail = f"from an earlier layout; your edits are not in {shown(target)}: {why}"
        return kept(shown(path), context.old.view.get(path) or ours, detail, conflict, codes.OLD_LAYOUT)

    if conflict and conflict.base and context.old.same_text(ours, conflict.live) and not fate.conflict:
        edited = Edited(shown(path), conflict.base, conflict.ours)
    elif conflict or fate.conflict:
        return stays("it has an open conflict")
    elif author.base:
        edited = Edited(shown(path), author.base.node, ours)
    else:
        return stays("it has no base")
    was = context.old.view.file(target)
    has_edits = bool(fate.notes) or (was is not None and not context.authorship(target, was).is_unedited)
    try:
        result = carried(
            context.files, edited, shown(target), theirs, context.transaction, may_replace=not has_edits
        )
    except CannotCarry as error:
        return stays(str(error))
    # An installer that only moved the user's file has shipped nothing new.
    base = None if theirs.ref == ours.ref else fate.base
    assert result.edits
    context.moves.append(Move(path, target, *result.edits))
    fates[target] = replace(result, base=base, rewrite_of=result.rewrite_of or fate.rewrite_of)
    return Fate(retired=True)
