"""`edits --upstream`, and `resolve` for a rewrite: what a file that is kept whole lacks, and catching up."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from spk_snap.bases.evidence import Evidence
from spk_snap.bases.live import as_it_is
from spk_snap.bases.lock import Entry
from spk_snap.conflicts.open import OpenConflicts
from spk_snap.doctor.rewrites import Behind, all_behind
from spk_snap.errors import NotFoundError, RefusedError
from spk_snap.kits.launchers import is_offline
from spk_snap.kits.manifests import version_key
from spk_snap.kits.replay import Replayer
from spk_snap.merge.authorship import authorship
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
    old, patch = behind.then.text(_texts(repo, evidence, behind, new)), None
    if _is_whole(old):
        sides = (nodes.store_bytes(evidence.objects, data, 0o644) for data in (restyle(old, new), new))
        read = diffs.stored(evidence.objects)
        patch = diffs.file_diff(repo, Difference(behind.name, *sides), read, read)
    return UpstreamChange(
        path=behind.name,
        from_version=behind.then.label or None,
        to_version=evidence.installed.origin(behind.shipped_at).release or None,
        text=decode(new),
        new_lines=behind.new_lines,
        removed=behind.removed,
        diff=patch,
    )


def _is_whole(data: bytes) -> bool:
    return not any(map(is_stand_in, lines_of(data)))


def _new_text(evidence: Evidence, behind: Behind) -> bytes:
    """In a fresh clone, a rewrite has taken the place of the only copy. The kit can make another."""
    path = evidence.installed.tree_path(behind.shipped_at)
    origin, node = evidence.installed.origin(path), evidence.view.file(path)

    def texts() -> Iterator[bytes | None]:
        base = authorship(evidence, path, node, search=True).base if node else None
        yield evidence.text(base.node) if base else None
        yield from map(evidence.text, evidence.history.versions(path))
        yield evidence.replays.find(origin)

    new = (
        behind.now
        if _is_whole(behind.now)
        else Entry.of("shipped", origin.name, "", behind.now).text(texts())
    )
    if not _is_whole(new):
        release = f"{origin.installation.kit.title} {origin.release}".strip()
        hint = f"Put {release} on the PATH, or install uv so that it can be fetched."
        raise RefusedError(f"this checkout has no copy of upstream's {origin.name}", hint)
    return new


def _texts(repo: Repo, evidence: Evidence, behind: Behind, new: bytes) -> Iterator[bytes | None]:
    """Where the lines of upstream's earlier file may be, the cheapest first."""
    origin, release = evidence.installed.origin(behind.shipped_at), behind.then.label
    yield new
    for name in dict.fromkeys([behind.shipped_at, behind.name, *evidence.matcher.table.alike(origin.name)]):
        yield from map(evidence.text, evidence.history.versions(evidence.installed.tree_path(name)))
    for name in (behind.shipped_at, behind.name):
        yield from git.versions(repo.root, name)
    kit = origin.installation.kit
    can_fetch = (
        kit.replay and not is_offline() and (not kit.fingerprints or version_key(release) >= _FIRST_TO_FETCH)
    )
    if can_fetch and ".dev" not in release and (recipe := origin.installation.recipe(release)):
        replay = Replayer(repo.reporter).get(kit, recipe)
        yield from replay.files.values() if replay else ()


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
