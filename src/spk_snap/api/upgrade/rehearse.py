"""Running an installer on a scratch copy of the protected paths, to see what would become of each."""

import os
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.api.merging import after_command
from spk_snap.api.upgrade.briefing import objection
from spk_snap.api.upgrade.plan import Options, soundness
from spk_snap.api.upgrade.work import UpgradeWork
from spk_snap.core import describe
from spk_snap.core.programs import NEEDS_ATTENTION, Failure, Programs
from spk_snap.core.reconciled import Account
from spk_snap.core.results import Change, Policy, Upgrade
from spk_snap.core.scope import current_cover
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.ids import new_id
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.records import Record, State
from spk_snap.core.system import fs
from spk_snap.core.system.signals import HeldSignals
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import Apply
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.scan import Scanner
from spk_snap.core.worktree.statcache import StatCache
from spk_snap.kits.launchers import scratch
from spk_snap.kits.replay import unkept
from spk_snap.kits.speckit import continuity
from spk_snap.merge.conflicts.open import OpenConflicts


class Rehearsal(Struct, frozen=True):
    failure: Failure | None
    changes: list[Change] = []
    account: Account = Account()


def rehearse(workspace: Workspace, planned: Upgrade, work: UpgradeWork, options: Options) -> Upgrade:
    warnings = list(planned.warnings)
    with HeldSignals(deliver=True) as signals:

        def install(root: str, env: Mapping[str, str]) -> None:
            warnings.extend(work.do(Programs(signals), workspace.reporter, root, env))

        seen = _in_a_copy(
            workspace, continuity.earliest_files(workspace.root), install, soundness(planned, workspace)
        )
    notes, findings = seen.account.notes, seen.account.findings
    if options.check:
        warnings.append(
            "--check was not run: a dry run's copy has only the protected files, and none of your code"
        )
    still_open = set(OpenConflicts.now(workspace).waiting()) - {
        note.path for note in notes if note.action == "merged"
    }
    too_strict = objection(notes) if options.strict else ""
    needs_attention = too_strict or still_open or any(note.action == "conflict" for note in notes)
    return replace(
        planned,
        outcome="rehearsed",
        changes=seen.changes,
        notes=notes,
        findings=findings,
        differences=seen.account.differences,
        warnings=warnings + seen.account.warnings,
        already_current=seen.account.is_idle,
        reason=seen.failure.reason if seen.failure else too_strict,
        exit_code=1 if seen.failure else NEEDS_ATTENTION if needs_attention else 0,
    )


def _in_a_copy(
    workspace: Workspace,
    more: Mapping[str, Policy],
    install: Callable[[str, Mapping[str, str]], None],
    check: Callable[[str], None],
) -> Rehearsal:
    """`install` gets the copy's root and an environment; `check`, that root with the merged result in it.

    Neither the project, nor its store, nor the state folder changes.
    """
    with scratch() as (folder, env), unkept():
        layout = Layout(os.path.join(folder, "store"))
        layout.create()
        objects = Objects(layout, workspace.store.layout)  # The real store lends its bases.
        try:
            real = Scanner(
                current_cover(workspace, more=more),
                objects,
                StatCache(layout),
                workspace.reporter,
                limits=workspace.config.limits,
            ).run(join_links=True)
            scope = real.cover.scope
            outside = {
                name: os.path.join(folder, f"outside-{number}") for number, name in enumerate(scope.outside)
            }
            copy = Coverage(os.path.join(folder, "project"), replace(scope, outside=outside))
            links = {path: node for path, node in trees.walk(objects, real.tree) if node.is_link}
            tamed = {path: _tamed(real.cover, copy, path, folder) for path in links}
            fs.mkdir(copy.root)

            def make_live(source: Node, target: Node) -> None:
                view = trees.TreeView(objects, target)
                safe = {path: tamed[path] for path in links if view.get(path) == links[path]}
                plan = list(trees.compare(objects, source, trees.edit(objects, target, safe, target)))
                with Apply(copy, objects, plan, layout.runtime, workspace.reporter) as apply:
                    apply.prepare()
                    apply.run()

            make_live(trees.EMPTY, real.tree)
            try:
                install(copy.root, env)
            except Failure as failure:
                return Rehearsal(failure)
            raw = Scanner(copy, objects, StatCache(layout), workspace.reporter, unlock=True).run(
                join_links=False
            )
            view = trees.TreeView(objects, raw.tree)
            raw.tree = trees.edit(
                objects, raw.tree, {p: links[p] for p in links if view.get(p) == tamed[p]}, raw.tree
            )
            before = State(real.tree, workspace.store.current_ledger())
            record = Record(
                id=new_id(), kind="transaction", outcome="committed", time=0, scope=scope, before=before
            )
            result = after_command(workspace, objects, record, raw, ["specify"])
            if result.account.is_idle:
                return Rehearsal(None, account=Account(warnings=result.account.warnings, is_idle=True))
            make_live(view.root, result.after.tree)
            changes = describe.changes(trees.compare(objects, real.tree, result.after.tree))
            try:
                check(copy.root)
            except Failure as failure:
                return Rehearsal(failure, changes, Account(notes=result.account.notes))
            return Rehearsal(None, changes, result.account)
        finally:
            objects.close()


def _tamed(real: Coverage, copy: Coverage, link: str, folder: str) -> Node:
    """The link, pointed into the copy: an installer must not write through it to the real thing."""
    target = real.tree_path(os.path.realpath(real.place(link)))
    place = os.path.join(folder, "elsewhere-" + os.urandom(4).hex()) if target is None else copy.place(target)
    return nodes.link_node(os.fsencode(os.path.relpath(place, os.path.dirname(copy.place(link)))))
