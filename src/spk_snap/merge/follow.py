"""Taking the user's edits to where their files have moved, and clearing away the files left behind.

An edit in a file that its agent no longer reads is as good as lost.
"""

import posixpath

from msgspec.structs import replace

from spk_snap import codes, thresholds
from spk_snap.merge.context import Context
from spk_snap.merge.outcome import Fate, Fates, kept
from spk_snap.merge.transfer import CannotCarry, Edited, carried
from spk_snap.store.nodes import Node
from spk_snap.store.trees import Difference, below, parents
from spk_snap.text.likeness import compared, is_version_of
from spk_snap.worktree.coverage import shown

_MOST_COMPARED = 200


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
    """For each edited file that the command removed or turned into a link, and that was put back."""
    added = {step.path: step.new for step in steps if step.new and not step.old and step.path in fates}
    for step in steps:
        path, ours = step.path, step.old_file
        is_put_back = ours and ours.is_file and fates.of(path).live == ours
        if not (ours and is_put_back) or (step.new and step.new.is_file):
            continue
        if not (base := context.authorship(path, ours).base):
            continue
        if step.new and step.new.is_link:
            target: str | None = context.new.installed.files.resolved(path)
        else:
            free = {each: node for each, node in added.items() if not fates[each].notes}
            target = _most_alike(context, base.node, free, path) if len(added) <= _MOST_COMPARED else None
        is_merged = target and context.new.installed.files.cover.policy(target) == "merge"
        if target and is_merged and (left := _hand_over(context, fates, path, ours, target)) and left.retired:
            fates[path] = Fate(base=step.new) if step.new else left


def _most_alike(context: Context, base: Node, added: dict[str, Node], near: str) -> str | None:
    """The one new file that has most of a removed file's shipped lines, and little else."""
    scores, shipped = [], context.old.text(base)
    for path, node in added.items():
        if posixpath.splitext(path)[1] == posixpath.splitext(near)[1] and node.is_file:
            extra, missing, size = compared(shipped, context.new.text(node))
            if size >= thresholds.RENAMED_FILE_LINES and is_version_of(missing, size) and extra <= size:
                shared = sum(below(path, folder) for folder in parents(near))
                scores.append((missing + extra, -shared, path))
    scores.sort()
    return scores[0][2] if scores and (len(scores) == 1 or scores[0][:2] < scores[1][:2]) else None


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
    fates[target] = replace(result, base=fate.base, rewrite_of=result.rewrite_of or fate.rewrite_of)
    return Fate(retired=True)
