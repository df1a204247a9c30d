"""What the sources of bases are asked, and what they answer."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import astuple

from spk_snap.bases.evidence import Evidence
from spk_snap.kits.installation import Origin
from spk_snap.platform import git
from spk_snap.store.ledger import Base
from spk_snap.store.nodes import Node


class Found(Base, frozen=True):
    """A base, with what its source knows besides. `confirmed` says how sure the source is."""

    #: The release that shipped it, if the source knows better than the project's own stamp.
    release: str = ""
    #: The add-on's file that it was rendered from, and the preset that this belongs to.
    made_from: str = ""
    preset: str = ""
    #: Whether it can be worked out again at any time, and so need not be recorded.
    is_derived: bool = False

    @classmethod
    def of(cls, base: Base) -> "Found":
        return cls(*astuple(base))

    def for_ledger(self) -> Base:
        return Base(self.node, self.confirmed, self.version, self.source, self.earlier)


class Question(Struct, dict=True):
    """What was shipped at this path, which now holds `node`?"""

    evidence: Evidence
    path: str
    node: Node
    #: Whether to try the sources that may take seconds.
    search: bool
    #: Whether an unconfirmed base may be the work of a wrapped `sed` or `git pull`.
    distrust_recorded: bool = False
    #: A later version of the file, which has the text of many old lines.
    successor: bytes | None = None
    #: For each edited add-on file that this one was rendered from: its base, or None if it has none.
    sources: Mapping[str, bytes | None] = {}

    @cached_property
    def origin(self) -> Origin:
        return self.evidence.installed.origin(self.path)

    @cached_property
    def recorded(self) -> Base | None:
        """A file that was rendered from an edited source had those edits when its base was recorded."""
        return None if self.sources else self.evidence.recorded(self.path)

    @cached_property
    def data(self) -> bytes | None:
        return self.evidence.text(self.node)

    @cached_property
    def is_as_listed(self) -> bool:
        return self.evidence.listed_form(self.path, self.node) is not None

    @cached_property
    def installed_skill(self) -> dict[str, bytes] | None:
        """The files that came with the skill that this path is in, if its lock confirms them."""
        skill = self.origin.installation.skill(self.origin.name)
        files = self.evidence.skills.as_installed(skill, search=self.search) if skill else None
        return {f"{skill.folder}/{name}": data for name, data in files.items()} if skill and files else None

    def texts(self) -> Iterator[bytes | None]:
        """Where the text of a shipped line may be, the cheapest first."""
        evidence, name = self.evidence, self.origin.name
        yield from (self.data, self.successor, evidence.text(self.recorded.node) if self.recorded else None)
        if self.search:
            yield from map(evidence.installed.files.read, evidence.matcher.table.alike(name))
            yield from git.versions(evidence.root, name)

    def listed_among(self, versions: Iterable[Node | bytes]) -> Node | None:
        forms = (self.evidence.listed_form(self.path, version) for version in versions)
        return next(filter(None, forms), None) if self.origin.digest else None

    def found(self, shipped: Node) -> Found:
        return Found.of(self.evidence.nearer(self.path, self.node, Base(shipped, True, self.origin.version)))

    def derived(self, data: bytes, *, release: str = "", sure: bool = True) -> Found:
        shipped = self.evidence.stored(data)
        if self.recorded:  # Only a recorded base knows the shipped mode.
            shipped = Node(
                shipped.mode | self.recorded.node.permissions, shipped.ref, shipped.size, shipped.chunks
            )
        return Found(shipped, sure, self.origin.version, release=release, is_derived=True)
