"""`doctor` and `doctor --fix`."""

import os
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from spk_snap.api.doctor import checks
from spk_snap.api.doctor.subject import Mend, Subject, files_beside
from spk_snap.api.unwrapped import lost_edits, lost_edits_in_words
from spk_snap.core.errors import NotFoundError
from spk_snap.core.found import losses_now
from spk_snap.core.losses import as_lost_text, in_words, lost_hook_in_words
from spk_snap.core.opening import opened
from spk_snap.core.results import Finding, Plan
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import Selection
from spk_snap.core.store import ledger, nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.trees import TreeView
from spk_snap.core.text import lines
from spk_snap.core.transaction import Transaction, check_unchanged
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases.evidence import as_it_is
from spk_snap.merge.conflicts.open import StateConflicts


def doctor(workspace: Workspace, selection: Selection) -> list[Finding]:
    return checks.findings(_examine(_subject(workspace, selection), selection))


def _subject(workspace: Workspace, selection: Selection) -> Subject:
    named = selection.names
    if absent := [name for name in named if not os.path.lexists(os.path.join(workspace.root, name))]:
        raise NotFoundError(
            f"there is nothing at {absent[0]}", "Name a file or folder of the project, or none."
        )
    evidence = as_it_is(workspace)
    return Subject(workspace, evidence, files_beside(evidence.layout.cover, named), is_live=True)


def _losses(subject: Subject) -> Iterator[Finding]:
    """What `status` and the hook tell of too."""
    workspace, cover, tree = subject.workspace, subject.layout.cover, subject.layout.tree
    for loss in losses_now(workspace, cover, tree):
        if loss.kind == "text":
            lost = as_lost_text(workspace, loss, tree)
            what, hint = in_words(lost)
            yield Finding("lost-text", lost.path, None, "it" + what.removeprefix(lost.path), str(hint))
        elif loss.kind == "hook":
            what, hint = lost_hook_in_words("this file")
            yield Finding("hook-off", shown(loss.path), None, what, str(hint))
    if edits_gone := lost_edits(workspace, cover, tree):
        _, hint = lost_edits_in_words(edits_gone)
        for path in edits_gone.paths:
            yield Finding("lost-edits", path, None, "an upgrade without spk-snap took your edits", str(hint))


def _examine(subject: Subject, selection: Selection) -> list[Finding | Mend]:
    return [
        each
        for each in (*_losses(subject), *checks.examine(subject))
        if selection.matches(checks.findings([each])[0].path)
    ]


def fix(workspace: Workspace, selection: Selection, *, dry_run: bool, expect: Plan | None) -> Plan:
    with opened(workspace):
        subject = _subject(workspace, selection)
        mends = [each for each in _examine(subject, selection) if isinstance(each, Mend)]
        texts = {each.path: each for each in subject.documents}
    if not mends:
        return Plan(action="fix", message="no finding has one sure answer")
    plan = Plan(action="fix", findings=checks.findings(mends))
    check_unchanged((expect or plan).findings, plan.findings)
    by_file = defaultdict(list)
    for mend in mends:
        by_file[mend.finding.path].append(mend)
    with opened(workspace, "read" if dry_run else "change", "spk-snap doctor --fix"):
        cover = current_cover(workspace, more={name: "track" for name in by_file if not texts[name].node})
        with Transaction.start(workspace, "fix", cover) as transaction:
            objects, before = workspace.objects, transaction.before
            view, waiting = TreeView(objects, before.tree), StateConflicts(workspace, objects, cover, before)
            edits, conflicts = dict[str, Node](), dict(waiting.open)
            for name, chosen in by_file.items():
                path = subject.layout.tree_path(name)
                node = view.file(path)
                check_unchanged(texts[name].text, node and lines.decode(nodes.read(objects, node)))
                assert node
                mended = _mended_lines(texts[name].lines, chosen)
                edits[path] = _with_lines(objects, node, mended)
                if conflict := conflicts.get(path):
                    # Deciding the conflict must neither bring the old names back, nor clash with the new.
                    sides = conflict.ours, conflict.theirs, conflict.live
                    ours, theirs, live = (_with_lines(objects, side, mended) for side in sides)
                    conflicts[path] = replace(conflict, ours=ours, theirs=theirs, live=live)
            tree = trees.edit(objects, before.tree, edits, before.tree)
            after = waiting.write(tree, ledger.load(objects, before.ledger).bases, conflicts)
            return transaction.change_to(after, plan)


def _mended_lines(old: list[str], mends: list[Mend]) -> dict[str, str]:
    """The new text of each line, by its old one."""
    new: dict[int, str] = {}
    for mend in sorted(mends, key=lambda mend: -mend.start):
        assert mend.finding.line
        line = new.get(at := mend.finding.line - 1, old[at])
        new[at] = line[: mend.start] + mend.text + line[mend.end :]
    return {old[at]: line for at, line in new.items()}


def _with_lines(objects: ObjectStore, node: Node, mended: dict[str, str]) -> Node:
    """Every other byte stays, and so do the line endings."""
    if not (text := lines.read(nodes.read(objects, node))):
        return node
    new = [mended.get(bare := lines.bare(line), bare) + line[len(bare) :] for line in text.lines]
    return nodes.store_bytes(objects, text.rewrite(new, text.final), node.permissions)
