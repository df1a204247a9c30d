"""Who wrote each protected file, for `edits`."""

from collections.abc import Callable
from operator import attrgetter

from msgspec.structs import replace

from spk_snap.core import diffs
from spk_snap.core.results import Edit, EditState, FileDiff
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import Difference
from spk_snap.core.text.lines import decode, is_binary, restyle
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.config import is_omitted
from spk_snap.kits.files import name_of
from spk_snap.kits.kit import is_bookkeeping, listed_kind
from spk_snap.kits.line import readable
from spk_snap.merge.bases.authorship import Authorship, authorship
from spk_snap.merge.bases.base import Base, has_own_mode
from spk_snap.merge.bases.evidence import Evidence, as_it_is
from spk_snap.merge.bases.ledgers import shipped_paths


def list_edits(workspace: Workspace, selected: Callable[[str], bool], patch: bool) -> list[Edit]:
    evidence = as_it_is(workspace)
    layout, found, merged = evidence.layout, [], []
    for path in (*layout.nodes, *shipped_paths(evidence) - layout.nodes.keys()):
        if not selected(name := name_of(path)) or is_bookkeeping(name):
            continue
        policy = layout.policy(path)
        if path not in layout.nodes:
            if layout.covers(path) and not is_omitted(path, workspace.config.omit):
                found.append(Edit(path, "missing", policy))
        elif policy == "merge":
            merged.append(path)
        else:
            found.append(Edit(name, "unknown" if policy == "upstream" else "own", policy))
    # The files that can start a replay go first, so that its word counts for the others.
    for path in sorted(merged, key=lambda path: not layout.origin(path).ships):
        found.append(_examine(workspace, evidence, path, layout.nodes[path], patch))
    return sorted(found, key=attrgetter("path"))


def _examine(workspace: Workspace, evidence: Evidence, path: str, node: Node, patch: bool) -> Edit:
    name = name_of(path)
    author = authorship(evidence, path, node, search=node.is_file)
    state = _state(evidence, name, node, author)
    base = author.base if state != "own" else None
    edit = Edit(name, state, "merge", release=_release(evidence, path, base))
    if patch and base and state == "edited" and (not author.is_unedited or has_own_mode(base.node, node)):
        return replace(edit, diff=_diff(workspace, evidence, name, base.node, node))
    return edit


def _state(evidence: Evidence, name: str, node: Node, author: Authorship) -> EditState:
    base = author.base
    state: EditState = "untouched" if author.state == "formatted" else author.state
    if (base and has_own_mode(base.node, node)) or _has_edited_source(evidence, author):
        return "edited"
    if listed_kind(name) and (state == "unknown" or (base and base.is_entries)):
        return "own"
    if state in ("untouched", "unknown") and evidence.layout.spec_kit.is_left_over(name):
        return "leftover"
    return state


def _release(evidence: Evidence, path: str, base: Base | None) -> str | None:
    """A rewrite's base is the project's release, so only the lock knows where it came from."""
    origin = evidence.layout.origin(path)
    if rewrite := evidence.lock.rewrite(origin.name):
        return rewrite.label or None
    return ((base and base.release) or origin.release or None) if base or origin.digest else None


def _diff(workspace: Workspace, evidence: Evidence, path: str, base: Node, node: Node) -> FileDiff:
    old, new = evidence.text(base), evidence.text(node)
    if old is not None and new is not None:
        old = old if is_binary(old) else restyle(readable(decode(old)).encode(errors="surrogateescape"), new)
        base = nodes.store_bytes(evidence.objects, old, base.permissions or node.permissions)
    return diffs.file_diff(workspace, evidence.objects, Difference(path, base, node))


def _has_edited_source(evidence: Evidence, author: Authorship) -> bool:
    """A command that was rendered from an edited file of an extension has those edits too."""
    if not (author.base and author.base.made_from):
        return False
    node = evidence.layout.file(path := evidence.layout.path_of(author.base.made_from))
    return node is not None and authorship(evidence, path, node, search=False).state == "edited"
