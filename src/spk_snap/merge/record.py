"""The ledger and the lock that hold once the fates are carried out. A ledger goes by the tree's paths."""

from collections.abc import Collection
from hashlib import sha256

from msgspec.structs import replace

from spk_snap.core.store.ledger import Base, Ledger
from spk_snap.core.text.lines import same_text
from spk_snap.kits.files import name_of
from spk_snap.kits.kit import listed_kind
from spk_snap.merge.bases import ledgers
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.bases.base import without_mode
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.lock import Entry, Lock, release_digest
from spk_snap.merge.content import format_of
from spk_snap.merge.edits import Command
from spk_snap.merge.outcome import Fate, Fates


def earlier_bases(command: Command) -> dict[str, Base]:
    """Those of the state before the command, with all that was found meanwhile."""
    bases = command.old.bases
    for path, found in command.found.items():
        if found.author.base and found.author.base.record:
            bases[path] = found.author.base.record
        elif not (found.author.base or found.conflict):
            bases.pop(path, None)
    return command.before.by_tree_path(ledgers.with_free_bases(command.old, bases, command.is_merged))


def next_ledger(command: Command, earlier: dict[str, Base], fates: Fates, written: Collection[str]) -> Ledger:
    """`written` are the tree's paths that the command wrote, changed or not."""
    before, after, installer = command.before, command.after, command.installer
    known = before.by_shown_path(earlier)
    unchanged = set(map(after.shown_path, written)) - command.steps.keys() - known.keys()
    decided = {path: fate for path in unchanged if (fate := _written_again(command, path))} | fates
    # Where an installer wrote and we do not record what, the old base is not that of the new version.
    outdated = {
        path
        for path, fate in decided.items()
        if installer and fate.base is None and after.origin(path).digest != before.origin(path).digest
    }
    current = {path: base for path, base in known.items() if path not in outdated}
    bases = known | ledgers.carried_over(current, command.old, command.new)
    for path, fate in decided.items():
        if fate.base:
            source = "entries" if fate.base_is_entries else "installer" if installer else ""
            watched = bool(installer and installer.has_shipped(after.origin(path), path in fates))
            bases[path] = ledgers.succeeding(
                bases.get(path), command.new, path, fate.base, source, watched=watched
            )
        elif fate.retired:
            bases.pop(path, None)
    conflicts = after.by_tree_path(fates.conflicts(command.conflicts))
    return Ledger(
        after.by_tree_path(ledgers.with_free_bases(command.new, bases, command.is_merged)), conflicts
    )


def _written_again(command: Command, path: str) -> Fate | None:
    """With nothing else to go by, the bytes that the command wrote again are the base."""
    node = command.after.file(path)
    if not node or path in command.conflicts or command.before.origin(path).digest:
        return None
    if not command.is_merged(path) or listed_kind(path):
        return None
    # A `sed -i` or a formatter also writes again what it does not change, and that makes no file a kit's.
    is_own = not command.installer and authorship(command.old, path, node, search=False).state == "own"
    return None if is_own else Fate(base=without_mode(node))


def next_lock(command: Command, ledger: Ledger, fates: Fates) -> Lock:
    """After an installer."""
    new, after, lock = command.new, command.after, command.new.lock
    if not lock.is_writable:
        return lock
    lock.drop(*(each for each in lock if each.kind == "shipped" and not new.agrees_with(each)))
    for name, entry in command.old.locked.items():
        path = after.path_of(name)
        if entry.label and path not in fates and after.file(path):
            # A file that the command did not change has the same base in the new version.
            lock.put(replace(entry, label=after.origin(path).version or entry.label))
    for path, base in after.by_shown_path(ledger.bases).items():
        if base.confirmed and command.is_merged(path):
            _put_shipped(new, path, base)
    _follow_rewrites(command, lock, fates)
    was, now = (release_digest(each.spec_kit.bookkeeping.version) for each in (command.before, after))
    for entry in lock:
        if (entry.kind, entry.digest) == ("carried-onto", was):
            lock.put(replace(entry, digest=now))
    return lock


def _put_shipped(new: Evidence, path: str, base: Base) -> None:
    origin = new.layout.origin(path)
    if (
        not origin.version
        or base.version != origin.version
        or listed_kind(origin.name) not in (None, "ignore")
    ):
        return
    if not new.is_beyond_table(origin):
        return
    node = new.listed_form(path, base.node) if origin.digest else base.node
    if node is None or (data := new.text(node)) is None:
        return
    # A manifest's hash ties an entry to its version, so such a line changes only when its file does.
    label = "" if origin.digest else origin.version
    present = [(each.label, each.digest) for each in new.lock.find("shipped", origin.name)]
    if present != [(label, sha256(data).hexdigest())]:
        new.lock.put(Entry.of("shipped", origin.name, label, data, format_of(origin.name, start=data).normal))


def _follow_rewrites(command: Command, lock: Lock, fates: Fates) -> None:
    """A rewrite keeps its oldest base, wherever it moves, until it is reviewed or is a rewrite no more."""
    old = command.old
    for path, fate in fates.items():
        source = [path, *fate.arrivals][-1]
        if (entry := lock.rewrite(name_of(source))) and (fate.rewrite_of or fate.conflict):
            lock.put(replace(entry, path=name_of(path)))
        elif fate.rewrite_of and not old.listed_form(source, fate.rewrite_of[1]):
            base, theirs = (old.text(node) or b"" for node in fate.rewrite_of)
            found = command.found[source].author.base
            release = (found and found.release) or command.before.origin(source).release
            entry = Entry.of("rewrite", name_of(path), release, base)
            if not same_text(entry.text([theirs]), theirs):
                lock.put(entry)
    for entry in lock:
        fate = fates.of(entry.path)
        is_over = not fates.live(entry.path) or (fate.base and not fate.rewrite_of and not fate.conflict)
        if entry.kind == "rewrite" and is_over:
            lock.drop(entry)
