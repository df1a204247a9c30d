"""`doctor` and `doctor --fix`."""

import os
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from spk_snap.api.doctor import checks
from spk_snap.api.doctor.beside import files_beside
from spk_snap.api.doctor.mend import Mend
from spk_snap.api.doctor.subject import Subject
from spk_snap.core.errors import NotFoundError, RefusedError
from spk_snap.core.repo.scope import PathArg, current_cover, relative, selector
from spk_snap.core.results import Finding, Plan
from spk_snap.core.store import ledger, nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import TreeView
from spk_snap.core.text import lines
from spk_snap.core.transaction.access import accessing, reading
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.preview import Preview
from spk_snap.merge.bases.live import as_it_is


def doctor(handle: Handle, paths: Sequence[PathArg]) -> list[Finding]:
    with reading(handle) as workspace:
        return checks.findings(_examine(_subject(workspace, paths), paths))


def _subject(workspace: Workspace, paths: Sequence[PathArg]) -> Subject:
    named = [relative(workspace.root, path) for path in paths]
    if absent := [name for name in named if not os.path.lexists(os.path.join(workspace.root, name))]:
        raise NotFoundError(
            f"there is nothing at {absent[0]}", "Name a file or folder of the project, or none."
        )
    evidence = as_it_is(workspace)
    return Subject(workspace, evidence, files_beside(evidence.layout.cover, named), is_live=True)


def _examine(subject: Subject, paths: Sequence[PathArg]) -> list[Finding | Mend]:
    selected = selector(subject.workspace.root, paths)
    return [each for each in checks.examine(subject) if selected(checks.findings([each])[0].path)]


def fix(handle: Handle, paths: Sequence[PathArg], *, dry_run: bool, expect: Plan | None) -> Plan:
    from spk_snap.core.transaction.move import Goal, Move
    from spk_snap.merge.conflicts.open import StateConflicts  # Slow to load, and `doctor` does without.

    with reading(handle) as workspace:
        subject = _subject(workspace, paths)
        mends = [each for each in _examine(subject, paths) if isinstance(each, Mend)]
        texts = {each.name: each for each in subject.documents}
    if not mends:
        return Plan(action="fix", message="no finding has one sure answer")
    found = checks.findings(mends)
    changed = RefusedError("the project changed after the plan was made, so nothing was done", "Try again.")
    if expect and expect.findings != found:
        raise changed
    by_file = defaultdict(list)
    for mend in mends:
        by_file[mend.finding.path].append(mend)
    with accessing(handle, "spk-snap doctor --fix", dry_run=dry_run, purpose="new") as workspace:
        move = Move(workspace, "fix")
        cover = current_cover(workspace, more={name: "track" for name in by_file if not texts[name].path})
        objects = move.objects
        if isinstance(objects, Preview):
            objects.keep_data = True

        def choose(current: State) -> Goal:
            view, waiting = (
                TreeView(objects, current.tree),
                StateConflicts(workspace, objects, cover, current),
            )
            edits, conflicts = dict[str, Node](), dict(waiting.open)
            for name, chosen in by_file.items():
                node = view.file(path := texts[name].path or name)
                if node is None or lines.decode(nodes.read(objects, node)) != texts[name].text:
                    raise changed
                mended = _mended_lines(texts[name].lines, chosen)
                edits[path] = _with_lines(objects, node, mended)
                if conflict := conflicts.get(path):
                    # Deciding the conflict must neither bring the old names back, nor clash with the new.
                    sides = conflict.ours, conflict.theirs, conflict.live
                    ours, theirs, live = (_with_lines(objects, side, mended) for side in sides)
                    conflicts[path] = replace(conflict, ours=ours, theirs=theirs, live=live)
            tree = trees.edit(objects, current.tree, edits, current.tree)
            return Goal(waiting.write(tree, ledger.load(objects, current.ledger).bases, conflicts))

        return replace(move.run(cover, choose, None), findings=found)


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
