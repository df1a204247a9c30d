"""Taking the user's edits to where their files have moved, and clearing away the files left behind.

An edit in a file that its agent no longer reads is as good as lost.
"""

from msgspec.structs import replace

from spk_snap.audit.states import Move
from spk_snap.core import codes
from spk_snap.core.store.nodes import Node
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.context import Context
from spk_snap.merge.outcome import Fate, Fates, kept
from spk_snap.merge.transfer import CannotCarry, Edited, carried


def follow_layouts(context: Context, fates: Fates, successors: dict[str, list[str]]) -> None:
    """`successors` has the earlier paths of each current file. One file can lie behind several links."""
    before, after = context.old.layout, context.new.layout
    targets = {name: after.tree_path(after.resolved(name)) for name in successors}
    current, left = set(targets.values()), dict[str, Fate]()
    for name, target in targets.items():
        places = {
            before.tree_path(before.resolved(path)): before.tree_path(path) for path in successors[name]
        }
        sources = {path: node for path in places if (node := before.view.file(path)) and path != target}
        for path, ours in sorted(sources.items(), key=lambda item: -item[1].size):
            fate = hand_over(context, fates, path, ours, target)
            if fate is None or path in current:
                continue
            if left.get(path, Fate(retired=True)).retired:
                left[path] = fate
            if fate.retired and (link := before.view.get(places[path])) and link.is_link:
                left[places[path]] = Fate(retired=True)
    for path, fate in left.items():
        origin = context.new.layout.origin(path)
        # Keep the old path if it is still shipped as a stub.
        is_stub = fate.retired and origin.digest and origin.installation.role(shown(path))
        fates[path] = Fate(base=after.view.get(path)) if is_stub else fate


def hand_over(context: Context, fates: Fates, path: str, ours: Node, target: str) -> Fate | None:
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
