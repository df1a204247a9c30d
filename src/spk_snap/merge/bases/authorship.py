"""Who wrote a file: the installer, the user, or both."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.store.nodes import Node
from spk_snap.core.system import git
from spk_snap.core.text.lines import lines_of, same_text
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.line import read_lines
from spk_snap.merge.bases.base import Base
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.search import Candidate, Search


class Authorship(Struct, frozen=True):
    #: A "formatted" file differs from its base only by a formatter's work, which is no edit.
    state: Literal["untouched", "formatted", "edited", "own", "unknown"]
    base: Base | None = None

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
    """`onto` is the state that the file's edits are going to. `Search` explains the other options."""
    sources = _replaced_sources(evidence, path, onto, search=search) if onto else {}
    ask = Search(evidence, path, node, is_thorough=search, successor=successor, sources=sources)
    if not (base := ask.base()):
        if ask.origin.digest:
            return Authorship("edited")
        return Authorship("own" if ask.is_own() else "unknown")
    if base.made_from and not sources:
        base = _from_an_earlier_source(ask, base)
    if evidence.same_text(node, base.node):
        return Authorship("untouched", base)
    return Authorship("formatted" if is_formatted(ask.origin.name, base.data, ask.data) else "edited", base)


def _from_an_earlier_source(ask: Search, base: Base) -> Base:
    """For a command that was rendered before its source was edited. What it lacks is then no deletion."""
    evidence, source = ask.evidence, base.made_from
    node = evidence.layout.file(place := evidence.layout.path_of(source))
    if not node or not ask.distance(Candidate(base.node))[1]:
        return base
    if (author := authorship(evidence, place, node, search=False)).base:
        texts = [] if author.is_unedited else [author.base.data]
    else:
        texts = list(map(evidence.text, evidence.versions(place)))
        texts += git.versions(evidence.root, source) if ask.is_thorough else ()
    found = [base]
    for text in filter(None, dict.fromkeys(texts)):
        again = Search(
            evidence, ask.path, ask.node, is_thorough=False, successor=None, sources={source: text}
        )
        found += [replace(other, made_from="")] if (other := again.base()) else []
    return min(found, key=lambda each: ask.distance(Candidate(each.node)))


@lru_cache(maxsize=16)  # An edited file is asked about again before each merge.
def is_formatted(path: str, base: bytes | None, mine: bytes | None) -> bool:
    from spk_snap.audit.normal.proof import is_reformatted
    from spk_snap.merge.content import format_of  # Slow to load, and an untouched file does not need it.

    old, new = read_lines(base), lines_of(mine)
    return bool(old and new) and is_reformatted(old, new, format_of(path, start=mine or b"").normal)


def _replaced_sources(
    evidence: Evidence, path: str, onto: Evidence, *, search: bool
) -> dict[str, bytes | None]:
    """The base of each edited file that `path` was rendered from, and of which `onto` has another version.

    The command in `onto` is then rendered without those edits, so in `path` they count as the user's.
    """
    origin, found = evidence.layout.origin(path), {}
    for source in origin.installation.sources_of(origin.name):
        node = evidence.layout.file(place := evidence.layout.path_of(source))
        if not node or node == onto.layout.file(source) or is_bookkeeping(source):
            continue
        if (later := onto.layout.read(source)) and not same_text(later, evidence.text(node) or b""):
            author = authorship(evidence, place, node, search=search, successor=later)
            if not author.is_unedited:
                found[source] = author.base.data if author.base else None
    return found


def is_blank(evidence: Evidence, path: str, node: Node) -> bool:
    """Whether a memory file is still the form that some release shipped for the user to fill in."""
    origin, data = evidence.layout.origin(path), evidence.text(node)
    names = (origin.name, template_for(origin.name))
    return bool(data) and any(evidence.matcher.exact(name, data) for name in names)


def template_for(memory: str) -> str:
    return memory.replace("/memory/", "/templates/").replace(".md", "-template.md")
