"""What the sources of bases are asked, and what they answer."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import astuple

from spk_snap.audit.normal.form import NormalForm
from spk_snap.core.store.ledger import Base
from spk_snap.core.store.nodes import Node
from spk_snap.core.system import git
from spk_snap.core.text.lines import lines_of
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits.installation import Origin
from spk_snap.kits.text.hashed import is_stand_in
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.locked_skills import InstalledSkill


class Found(Base, frozen=True):
    """A base, with what its source knows besides. `confirmed` says how sure the source is."""

    #: The release that shipped it, if the source knows better than the project's own stamp.
    release: str = ""
    #: The add-on's file that it was rendered from, and the preset that this belongs to.
    made_from: str = ""
    preset: str = ""
    #: Whether it can be worked out again at any time, and so need not be recorded.
    is_derived: bool = False
    #: Whether the doubt about it holds alike for its whole folder, so that one note serves for all.
    is_named_by_folder: bool = False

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
    normal: NormalForm
    #: Whether to try the sources that may take seconds.
    search: bool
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
    def installed_skill(self) -> InstalledSkill | None:
        """The skill that this path is in, as it was installed."""
        skill = self.origin.installation.skill(self.origin.name)
        return self.evidence.skills.as_installed(skill, search=self.search) if skill else None

    @cached_property
    def locked(self) -> Found | None:
        """Anyone may have written the lock, so only the manifest's hash of the whole text confirms it."""
        evidence, origin = self.evidence, self.origin
        entry = evidence.locked.get(origin.name)
        if entry is None or self.data is None or not evidence.is_beyond_table(origin):
            return None
        if not entry.hashes:
            is_same = sha256(self.data).hexdigest() == entry.digest
            return self.derived(self.data, sure=self.is_as_listed) if is_same else None
        data = entry.text(self.texts())
        if shipped := evidence.listed_form(self.path, data):
            return self.derived(evidence.text(shipped) or data)
        if origin.digest and not any(map(is_stand_in, lines_of(data))):
            evidence.tell(
                f"{LOCK_NAME} is wrong about {origin.name}, by the kit's manifest, and is passed over"
            )
            return None
        return self.derived(data, sure=False)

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
