"""The bases and conflicts that hold once the fates are carried out."""

from collections.abc import Collection

from spk_snap.core.store.ledger import Base, Ledger
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases import ledgers
from spk_snap.merge.bases.base import without_mode
from spk_snap.merge.context import Context
from spk_snap.merge.outcome import Fate, Fates


def earlier_bases(context: Context) -> dict[str, Base]:
    """Those of the state before the command, with all that was found meanwhile."""
    known = {path: base for path, base in (context.old.ledger.bases | context.found).items() if base}
    return ledgers.with_free_bases(context.old, known, context.is_merged)


def next_ledger(
    context: Context, earlier: dict[str, Base], fates: Fates, unchanged: Collection[str]
) -> Ledger:
    """`unchanged` are the paths at which the command wrote the bytes that were there."""
    old, new, installer = context.old, context.new, context.installer
    decided = fates | {
        path: fate for path in unchanged if path not in earlier and (fate := _rewritten(context, path))
    }
    # Where an installer wrote and we do not record what, the old base is not that of the new version.
    outdated = {
        path
        for path, fate in decided.items()
        if installer
        and fate.base is None
        and new.layout.origin(path).digest != old.layout.origin(path).digest
    }
    bases = earlier | ledgers.carried_over({p: b for p, b in earlier.items() if p not in outdated}, old, new)
    conflicts = {path: each for path, each in context.conflicts.items() if path not in decided}
    for path, fate in decided.items():
        if fate.base:
            source = "entries" if fate.base_is_entries else "installer" if installer else ""
            watched = bool(installer and installer.has_shipped(new.layout.origin(path), path in fates))
            bases[path] = ledgers.succeeding(bases.get(path), new, path, fate.base, source, watched=watched)
        elif fate.retired:
            bases.pop(path, None)
        if fate.conflict:
            conflicts[path] = fate.conflict
    return Ledger(ledgers.with_free_bases(new, bases, context.is_merged), conflicts)


def _rewritten(context: Context, path: str) -> Fate | None:
    """With nothing else to go by, the bytes that the command wrote again are the base."""
    node = context.new.view.file(path)
    if path in context.conflicts or context.old.layout.origin(path).digest:
        return None
    is_wanted = context.is_merged(path) and not context.files.is_baseless(shown(path))
    return Fate(base=without_mode(node)) if node and is_wanted else None
