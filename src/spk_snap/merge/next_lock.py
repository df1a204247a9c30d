"""The lock that holds once an installer has run and the fates are carried out."""

from hashlib import sha256

from msgspec.structs import replace

from spk_snap.core.store.ledger import Base, Ledger
from spk_snap.core.text.lines import same_text
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.kit import listed_kind
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.lock import Entry, Lock
from spk_snap.merge.content import format_of
from spk_snap.merge.context import Context
from spk_snap.merge.outcome import Fates


def next_lock(context: Context, ledger: Ledger, fates: Fates) -> Lock:
    old, new, lock = context.old, context.new, context.new.lock
    if not lock.is_writable:
        return lock
    lock.drop(*(each for each in lock if each.kind == "shipped" and not new.agrees_with(each)))
    for name, entry in old.locked.items():
        path = new.layout.tree_path(new.layout.path_of(name))
        if entry.label and path not in fates and new.view.file(path):
            # A file that the command did not change has the same base in the new version.
            lock.put(replace(entry, label=new.layout.origin(path).version or entry.label))
    for path, base in ledger.bases.items():
        if base.confirmed and context.is_merged(path):
            _put_shipped(new, path, base)
    _follow_rewrites(context, ledger, fates)
    return lock


def _put_shipped(new: Evidence, path: str, base: Base) -> None:
    origin = new.layout.origin(path)
    is_wanted = (
        origin.version and listed_kind(origin.name) in (None, "ignore") and new.is_beyond_table(origin)
    )
    node = new.listed_form(path, base.node) if is_wanted and origin.digest else base.node
    if not (is_wanted and node and base.version == origin.version) or (data := new.text(node)) is None:
        return
    # A manifest's hash ties an entry to its version, so such a line changes only when its file does.
    label = "" if origin.digest else origin.version
    present = [(each.label, each.digest) for each in new.lock.find("shipped", origin.name)]
    if present != [(label, sha256(data).hexdigest())]:
        new.lock.put(Entry.of("shipped", origin.name, label, data, format_of(origin.name, start=data).normal))


def _follow_rewrites(context: Context, ledger: Ledger, fates: Fates) -> None:
    """A rewrite keeps its oldest base, wherever it moves, until it is reviewed or is a rewrite no more."""
    old, lock, moved_from = context.old, context.new.lock, context.moved_from
    for path, fate in fates.items():
        source = moved_from.get(path, path)
        entry, ours = lock.rewrite(shown(source)), old.view.file(source)
        if entry and (fate.rewrite_of or path in ledger.conflicts):
            lock.put(replace(entry, path=shown(path)))
        elif fate.rewrite_of and ours and not old.listed_form(source, fate.rewrite_of[1]):
            base, theirs = (old.text(node) or b"" for node in fate.rewrite_of)
            found = context.authorship(source, ours).base
            release = (found and found.release) or old.layout.origin(source).release
            entry = Entry.of("rewrite", shown(path), release, base)
            if not same_text(entry.text([theirs]), theirs):
                lock.put(entry)
    for entry in lock:
        path = old.layout.cover.behind_links(entry.path)
        fate = fates.of(path)
        is_over = not fates.live(path) or (fate.base and not fate.rewrite_of and path not in ledger.conflicts)
        if entry.kind == "rewrite" and is_over:
            lock.drop(entry)
