"""Who wrote a file: the installer, the user, or both."""

from typing import Literal

from msgspec import Struct

from spk_snap.audit.normal.proof import is_reformatted
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import is_binary, lines_of, same_text
from spk_snap.kits import thresholds
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.text.hashed import is_stand_in
from spk_snap.kits.text.likeness import compared
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.question import Found, Question
from spk_snap.merge.bases.sources import find_base, is_own
from spk_snap.merge.content import format_of


class Authorship(Struct, frozen=True):
    #: A "formatted" file differs from its base only by a formatter's work, which is no edit.
    state: Literal["untouched", "formatted", "edited", "own", "unknown"]
    base: Found | None = None

    @property
    def is_unedited(self) -> bool:
        return self.state in ("untouched", "formatted")


def authorship(
    evidence: Evidence,
    path: str,
    node: Node,
    *,
    search: bool,
    successor: bytes | None = None,
    onto: Evidence | None = None,
) -> Authorship:
    """`onto` is the state that the file's edits are going to. `Question` explains the other options."""
    sources = _replaced_sources(evidence, path, onto, search=search) if onto else {}
    ask = Question(evidence, path, node, format_of(path).normal, search, successor, sources)
    if not (base := find_base(ask)):
        return Authorship("edited" if ask.origin.digest else "own" if is_own(ask) else "unknown")
    if evidence.same_text(node, base.node):
        return Authorship("untouched", base)
    is_formatted = _is_formatted(ask.origin.name, evidence.text(base.node), ask.data)
    return Authorship("formatted" if is_formatted else "edited", base)


def _is_formatted(path: str, base: bytes | None, mine: bytes | None) -> bool:
    old, new = lines_of(base), lines_of(mine)
    return bool(old and new) and is_reformatted(old, new, format_of(path, start=mine or b"").normal)


def is_rewrite(path: str, base: bytes | None, mine: bytes | None) -> bool:
    """Whether most of a shipped template's or command's lines gave way to others, as in a translation."""
    if mine is None or not format_of(path).holds_prose:
        return False
    added, gone, shipped = compared(base, mine)
    is_other = shipped > thresholds.SHORT_FILE_LINES and gone > shipped * thresholds.REWRITE_SHARE
    return is_other and added > 0 and not _is_formatted(path, base, mine)


def damage_in(base: bytes | None, mine: bytes | None) -> str | None:
    """How a shipped text was harmed, where no editor leaves a file so, but a sync tool or a full disk may."""
    old, new = lines_of(base), lines_of(mine)
    if mine is None or len(old) <= thresholds.SHORT_FILE_LINES:
        return None
    if is_binary(mine):
        return "is no longer text"
    if not "".join(new).strip():
        return "is empty"
    is_start = new[:-1] == old[: len(new) - 1] and len(new) < len(old) and new[-1] != old[len(new) - 1]
    is_cut = (
        is_start
        and not mine.endswith(b"\n")
        and (is_stand_in(old[len(new) - 1]) or old[len(new) - 1].startswith(new[-1]))
    )
    return "ends in the middle of a line" if is_cut else None


def _replaced_sources(
    evidence: Evidence, path: str, onto: Evidence, *, search: bool
) -> dict[str, bytes | None]:
    """The base of each edited file that `path` was rendered from, and of which `onto` has another version.

    The command in `onto` is then rendered without those edits, so in `path` they count as the user's.
    """
    origin, found = evidence.installed.origin(path), {}
    for source in origin.installation.sources_of(origin.name):
        place, later = evidence.installed.tree_path(source), onto.installed.files.read(source)
        node = evidence.view.file(place)
        if node and later and not is_bookkeeping(source) and not same_text(later, evidence.text(node) or b""):
            author = authorship(evidence, place, node, search=search, successor=later)
            if not author.is_unedited:
                found[source] = evidence.text(author.base.node) if author.base else None
    return found


def is_blank(evidence: Evidence, path: str, node: Node) -> bool:
    """Whether a memory file is still the form that some release shipped for the user to fill in."""
    origin, data = evidence.installed.origin(path), evidence.text(node)
    names = (origin.name, origin.installation.blank_form(origin.name))
    return bool(data) and any(evidence.matcher.exact(name, data) for name in names)


def has_own_mode(base: Node, ours: Node) -> bool:
    """Gaining the execute bit is no edit."""
    return base.permissions not in (0, ours.permissions, ours.permissions & ~0o111)
