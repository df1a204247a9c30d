"""`edits --upstream`, and `resolve` for a rewrite: what a file that is kept whole lacks, and catching up."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from spk_snap.bases.evidence import Evidence
from spk_snap.bases.live import as_it_is
from spk_snap.bases.lock import Entry
from spk_snap.conflicts.open import OpenConflicts
from spk_snap.doctor.rewrites import Behind, all_behind, changes
from spk_snap.errors import NotFoundError, RefusedError
from spk_snap.kits.launchers import is_offline
from spk_snap.kits.manifests import version_key
from spk_snap.kits.replay import Replayer
from spk_snap.platform import git
from spk_snap.repo import diffs
from spk_snap.repo.repo import Handle, Repo
from spk_snap.repo.scope import PathArg, current_cover, relative, selector
from spk_snap.results import Plan, UpstreamChange
from spk_snap.store import ledger, nodes, trees
from spk_snap.store.records import State
from spk_snap.store.trees import Difference, TreeView
from spk_snap.text.hashed import UNKNOWN_LINE, is_stand_in
from spk_snap.text.lines import decode, lines_of, restyle
from spk_snap.transaction.access import reading, writing
from spk_snap.transaction.move import Goal, Move

#: The package index has no earlier release of Spec Kit.
_FIRST_TO_FETCH = (0, 9, 4)


def upstream(handle: Handle, paths: Sequence[PathArg]) -> list[UpstreamChange]:
    with reading(handle) as repo:
        evidence = as_it_is(repo)
        found = all_behind(evidence)
        for path in paths:
            if (name := relative(repo.root, path)) and not evidence.view.get(
                evidence.installed.tree_path(name)
            ):
                hint = "To see what is protected: spk-snap status"
                raise NotFoundError(f"there is no protected file at {name}", hint)
        selected = selector(repo.root, paths)
        return [_change(repo, evidence, each) for each in found if selected(each.name)]


def _change(repo: Repo, evidence: Evidence, behind: Behind) -> UpstreamChange:
    new = _new_text(evidence, behind)
    old, patch = _old_text(repo, evidence, behind, new), None
    added, removed = changes(old, new)
    if _is_whole(old):
        sides = (nodes.store_bytes(evidence.objects, data, 0o644) for data in (restyle(old, new), new))
        read = diffs.stored(evidence.objects)
        patch = diffs.file_diff(repo, Difference(behind.name, *sides), read, read)
    return UpstreamChange(
        path=behind.name,
        from_version=behind.then.label or None,
        to_version=evidence.installed.origin(behind.shipped_at).release or None,
        text=decode(new),
        new_lines=list(added),
        removed=removed,
        diff=patch,
    )


def _is_whole(data: bytes) -> bool:
    return not any(map(is_stand_in, lines_of(data)))


def _new_text(evidence: Evidence, behind: Behind) -> bytes:
    """In a fresh clone, a rewrite has taken the place of the only copy. The kit can make another."""
    path = evidence.installed.tree_path(behind.shipped_at)
    origin = evidence.installed.origin(path)
    if _is_whole(behind.now):
        return behind.now
    listed = (evidence.listed_form(path, node) for node in evidence.history.versions(path))
    node = next(filter(None, listed), None)
    if (new := evidence.text(node) if node else evidence.replays.find(origin)) is None:
        release = f"{origin.installation.kit.title} {origin.release}".strip()
        hint = f"Put {release} on the PATH, or install uv so that it can be fetched."
        raise RefusedError(f"this checkout has no copy of upstream's {origin.name}", hint)
    return new


def _old_text(repo: Repo, evidence: Evidence, behind: Behind, new: bytes) -> bytes:
    """A translation does not show for which kind of script its release was installed, so each is tried."""
    matcher, name = evidence.matcher, evidence.installed.origin(behind.shipped_at).name
    window = matcher.table.window(behind.then.label) or ()
    kinds = [
        Entry.of("rewrite", name, "", matcher.rebuilt(each, ()))
        for each in matcher.table.of_path(name)
        if any(at in each.releases for at in window) and len(each.lines) == behind.then.hashes.count(",")
    ]
    seen: list[bytes | None] = []
    for texts in _texts(repo, evidence, behind, new):
        seen += texts
        if whole := next(filter(_is_whole, (entry.text(seen) for entry in (behind.then, *kinds))), None):
            return whole
    return behind.then.text(seen)


def _texts(repo: Repo, evidence: Evidence, behind: Behind, new: bytes) -> Iterator[list[bytes | None]]:
    """Where the lines of upstream's earlier file may be, the cheapest first."""
    origin, release = evidence.installed.origin(behind.shipped_at), behind.then.label
    names = dict.fromkeys([behind.shipped_at, behind.name, *evidence.matcher.table.alike(origin.name)])
    stored = (
        node for name in names for node in evidence.history.versions(evidence.installed.tree_path(name))
    )
    yield [new, *map(evidence.text, stored)]
    yield [
        data for name in git.ever_tracked(repo.root, list(names)) for data in git.versions(repo.root, name)
    ]
    kit = origin.installation.kit
    can_fetch = (
        kit.replay and not is_offline() and (not kit.fingerprints or version_key(release) >= _FIRST_TO_FETCH)
    )
    if can_fetch and ".dev" not in release and (recipe := origin.installation.recipe(release)):
        replay = Replayer(repo.reporter).get(kit, recipe)
        yield [data for name, data in replay.files.items() if name in names] if replay else []


def catch_up(handle: Handle, path: PathArg, side: str | None, answer: bytes | None) -> Plan | None:
    """Bring a rewrite up to date, by a side or by `answer`. None if `path` is none, or has a conflict."""
    with writing(handle, "spk-snap resolve") as repo:
        selected, name = selector(repo.root, [path]), relative(repo.root, path)
        if any(map(selected, OpenConflicts.now(repo).waiting())) or not name:
            return None
        seen = as_it_is(repo)
        if not (chosen := [each for each in all_behind(seen) if selected(each.name)]):
            return None
        if answer is not None:
            _check(chosen, answer)
        texts = {each.name: _new_text(seen, each) if side == "theirs" else answer for each in chosen}
        repo.open_for_writing("spk-snap resolve")
        move, cover = Move(repo, "resolve"), current_cover(repo)

        def choose(current: State) -> Goal:
            if current.tree != seen.view.root:
                raise RefusedError("the project changed meanwhile, so nothing was done", "Try again.")
            now = Evidence(repo, TreeView(move.objects, current.tree), cover, ledger.Ledger())
            edits = dict(edit for each in chosen for edit in _caught_up(now, each, texts[each.name], side))
            tree = trees.edit(move.objects, current.tree, edits, current.tree)
            return Goal(State(now.lock.into(TreeView(move.objects, tree)), current.ledger))

        plan = move.run(cover, choose, None, message=f"{name} --{side or 'file'}")
        return replace(plan, resolved=[each.name for each in chosen])


def _check(chosen: list[Behind], answer: bytes) -> None:
    text, hint = decode(answer), "Give the whole file as it should be, or choose --ours or --theirs."
    if len(chosen) > 1:
        raise RefusedError("that choice is for one file", f"Name one, such as {chosen[0].name}")
    if not text.strip():
        raise RefusedError("the new text is empty, or is not text", hint)
    if UNKNOWN_LINE in text or not _is_whole(answer):
        raise RefusedError(f'the new text has the placeholder "{UNKNOWN_LINE}"', hint)
    if any(line.startswith(("<<<<<<< ", ">>>>>>> ")) for line in text.split("\n")):
        raise RefusedError("the new text has conflict markers", hint)


def _caught_up(
    now: Evidence, behind: Behind, text: bytes | None, side: str | None
) -> Iterator[tuple[str, nodes.Node | None]]:
    """Changes the lock of `now`, and gives the edits to its tree."""
    path = now.installed.files.resolved(now.installed.tree_path(behind.name))
    node = now.view.file(path)
    assert node
    now.lock.drop(*now.lock.find("rewrite", behind.name))
    if behind.is_override and side == "theirs":
        yield path, None  # The template then counts again, and goes on getting upstream's changes.
        return
    if behind.is_override:
        if not now.lock.is_writable:
            raise RefusedError(
                "that an override is up to date is kept in the lock, which is not in use",
                "Turn the lock on in .spk-snap.toml.",
            )
        now.lock.put(
            Entry.of("rewrite", behind.name, now.installed.origin(behind.shipped_at).release, behind.now)
        )
    if text is not None:
        yield path, nodes.store_bytes(now.objects, restyle(text, now.text(node) or text), node.permissions)
