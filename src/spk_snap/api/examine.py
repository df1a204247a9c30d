"""`doctor` and `doctor --fix`."""

import os

from msgspec.structs import replace

from spk_snap.api.doctor import checks, mending
from spk_snap.api.doctor.causes import gravest_first
from spk_snap.api.doctor.subject import Mend, Subject, files_beside
from spk_snap.api.needs import Needs
from spk_snap.core.errors import NotFoundError
from spk_snap.core.opening import opened
from spk_snap.core.results import Finding, Plan
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import Selection
from spk_snap.core.store import ledger, nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView
from spk_snap.core.text import lines
from spk_snap.core.transaction import Transaction, check_unchanged
from spk_snap.core.workspace import Workspace
from spk_snap.merge.bases.evidence import as_it_is
from spk_snap.merge.conflicts.open import StateConflicts


def doctor(workspace: Workspace, selection: Selection) -> list[Finding]:
    subject = _subject(workspace, selection)
    needs = Needs.now(workspace, subject.layout.cover, subject.layout.tree).findings()
    found = [each for each in needs if selection.matches(each.path)]
    return gravest_first([*found, *checks.findings(_examine(subject, selection))])


def _subject(workspace: Workspace, selection: Selection) -> Subject:
    named = selection.names
    if absent := [name for name in named if not os.path.lexists(os.path.join(workspace.root, name))]:
        raise NotFoundError(
            f"there is nothing at {absent[0]}", "Name a file or folder of the project, or none."
        )
    evidence = as_it_is(workspace)
    return Subject(workspace, evidence, files_beside(evidence.layout.cover, named), is_live=True)


def _examine(subject: Subject, selection: Selection) -> list[Finding | Mend]:
    found = (each for check in checks.CHECKS for each in check(subject))
    return [each for each in found if selection.matches(checks.finding_of(each).path)]


def fix(workspace: Workspace, selection: Selection, *, dry_run: bool, expect: Plan | None) -> Plan:
    with opened(workspace):
        subject = _subject(workspace, selection)
        mends = [each for each in _examine(subject, selection) if isinstance(each, Mend)]
        by_file = mending.by_file(mends)
        texts = {each.path: each for each in subject.documents(lambda path: path in by_file)}
    if not mends:
        return Plan(action="fix", message="no finding has one sure answer")
    plan = Plan(action="fix", findings=checks.findings(mends))
    check_unchanged((expect or plan).findings, plan.findings)
    with opened(workspace, "read" if dry_run else "change", "spk-snap doctor --fix"):
        cover = current_cover(workspace, more={name: "track" for name in by_file if not texts[name].node})
        with Transaction.start(workspace, "fix", cover) as transaction:
            objects, before = workspace.objects, transaction.before
            view, waiting = TreeView(objects, before.tree), StateConflicts(workspace, objects, cover, before)
            edits, conflicts = dict[str, Node](), dict(waiting.open)
            for name, mended in by_file.items():
                path = subject.layout.tree_path(name)
                node = view.file(path)
                check_unchanged(texts[name].text, node and lines.decode(nodes.read(objects, node)))
                assert node
                edits[path] = mending.with_lines(objects, node, mended)
                if conflict := conflicts.get(path):
                    # Deciding the conflict must neither bring the old names back, nor clash with the new.
                    sides = conflict.ours, conflict.theirs, conflict.live
                    ours, theirs, live = (mending.with_lines(objects, side, mended) for side in sides)
                    conflicts[path] = replace(conflict, ours=ours, theirs=theirs, live=live)
            tree = trees.edit(objects, before.tree, edits, before.tree)
            after = waiting.write(tree, ledger.load(objects, before.ledger).bases, conflicts)
            return transaction.change_to(after, plan)
