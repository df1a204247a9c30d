"""All that can be known of one state of a project, for the sources of bases to draw on."""

from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError
from spk_snap.core.reporter import some
from spk_snap.core.scope import current_cover
from spk_snap.core.store import ledger, nodes
from spk_snap.core.store.ledger import Base, Ledger, OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView
from spk_snap.core.system import git
from spk_snap.core.text.diff import distance
from spk_snap.core.text.lines import same_text
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits.installation import Origin
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import matches
from spk_snap.kits.layout import Layout
from spk_snap.kits.manifests import top_folder, with_digest
from spk_snap.kits.speckit.matching import Matcher
from spk_snap.merge.bases.lock import Entry, Lock
from spk_snap.merge.bases.locked_skills import LockedSkills
from spk_snap.merge.bases.replayed import Replays

#: A larger file is never read whole: it is compared by its hash, and merges as a binary file does.
MAX_TEXT = 16 << 20


class Evidence:
    def __init__(self, workspace: Workspace, view: TreeView, cover: Coverage, ledger: Ledger) -> None:
        self._workspace = workspace
        self._told: set[str] = set()
        self._committed: dict[str, dict[str, bytes]] = {}
        self.root = workspace.root
        self.view = view
        self.objects = view.objects
        self.ledger = ledger
        self.layout = Layout(view, cover)
        self.skills = LockedSkills(self.layout, lambda: self.snapshots)
        self.replays = Replays(self.layout, workspace.reporter)

    @property
    def bases(self) -> dict[str, Base]:
        """The ledger's, by the user's paths."""
        return self.layout.by_shown_path(self.ledger.bases)

    @property
    def conflicts(self) -> dict[str, OpenConflict]:
        return self.layout.by_shown_path(self.ledger.conflicts)

    @cached_property
    def snapshots(self) -> list[TreeView]:
        store, roots = self._workspace.store, set[Node]()
        for entry in store.catalog.entries:
            with suppress(DamagedError, FileNotFoundError):
                roots |= {state.tree for _, state in store.record(entry.id).states()}
        return [TreeView(store.objects, root) for root in roots]

    def versions(self, path: str) -> list[Node]:
        """Those that the snapshots have of a file."""
        place, found = self.layout.tree_path(path), set()
        for view in self.snapshots:
            with suppress(DamagedError):
                found.add(view.file(place))
        return list(filter(None, found))

    @property
    def matcher(self) -> Matcher:
        return self.layout.spec_kit.matcher

    @cached_property
    def lock(self) -> Lock:
        """An open transaction that an earlier release began does not protect the file."""
        enabled = self._workspace.config.lock and self.layout.cover.covers(LOCK_NAME)
        return Lock.read(self.view, enabled=enabled)

    @cached_property
    def locked(self) -> dict[str, Entry]:
        """The lock's fingerprints of shipped files that count, by the kit's paths. The rest are named."""
        entries = [each for each in self.lock if each.kind == "shipped"]
        found = {each.path: each for each in entries if self.agrees_with(each)}
        if self.lock.problem:
            self.tell(self.lock.problem)
        if stale := sorted({each.path for each in entries} - found.keys()):
            self.tell(
                f"{LOCK_NAME} is passed over for {some(stale, 2)}: it does not agree with the kit's own "
                "records, as after an upgrade without spk-snap. The next upgrade with spk-snap mends it"
            )
        return found

    def agrees_with(self, entry: Entry) -> bool:
        """Whether the kit's manifest, or else its version stamp, names the text of a "shipped" entry."""
        origin = self.layout.origin(self.layout.path_of(entry.path))
        if origin.digest:
            return entry.digest.startswith(origin.digest)
        return bool(entry.label) and entry.label == origin.version

    def is_beyond_table(self, origin: Origin) -> bool:
        """Whether the file is of another kit or a later release than our own fingerprints have."""
        return not origin.installation.kit.fingerprints or self.matcher.is_newer(origin)

    def precedes(self, later: "Evidence", installer: Installer | None) -> None:
        """Draw on the command that led from this state to `later`, whose lock is still this state's."""
        self.skills.later = later.layout
        self.replays.installer = installer
        later.locked = {}

    def tell(self, text: str) -> None:
        """A file may be asked about several times, and the user should hear of it once."""
        if text not in self._told:
            self._told.add(text)
            self._workspace.reporter.notice(text)

    def text(self, node: Node) -> bytes | None:
        return nodes.read(self.objects, node) if node.is_file and node.size <= MAX_TEXT else None

    def stored(self, data: bytes) -> Node:
        return nodes.store_bytes(self.objects, data, 0)

    def same_text(self, a: Node, b: Node) -> bool:
        if a.ref == b.ref:
            return a.is_link == b.is_link
        first, second = self.text(a), self.text(b)
        return first is not None and second is not None and same_text(first, second)

    def listed_form(self, path: str, version: Node | bytes) -> Node | None:
        """The file that the manifest describes, if `version` is it but for line endings."""
        if not (digest := self.layout.origin(path).digest):
            return None
        try:
            data = self.text(version) if isinstance(version, Node) else version
        except DamagedError:
            return None
        listed = None if data is None else with_digest(data, digest)
        return None if listed is None else self.stored(listed)

    def was_shipped(self, path: str) -> bool:
        """Whether a kit put a file here, which the user must have deleted if it is not there."""
        origin, record = self.layout.origin(path), self.recorded(path)
        installation = origin.installation
        if installation.has_registered(origin.name) or (record and record.version == origin.version):
            return True
        if path in self.replays.unlisted:
            return True
        # No manifest lists the files of an add-on, or those of an old project.
        is_unlisted = installation.kit.fingerprints and (origin.addon or not installation.listed)
        return bool(is_unlisted) and self.matcher.was_deleted(origin.name)

    def committed_with(self, stamp: str) -> dict[str, bytes]:
        """The files in the top folder of a kit's version stamp, in the commit that wrote that stamp."""
        if stamp not in self._committed:
            commit = git.last_commit(self.root, stamp)
            found = git.files_at(self.root, commit, [top_folder(stamp)], MAX_TEXT) if commit else None
            files = {name: data for name, (_, data) in (found or {}).items()}
            is_current = same_text(files.get(stamp, b""), self.layout.read(stamp) or b"")
            self._committed[stamp] = files if is_current else {}
        return self._committed[stamp]

    def recorded(self, path: str) -> Base | None:
        """A base whose bytes are lost is as good as none."""
        base, origin = self.ledger.bases.get(self.layout.tree_path(path)), self.layout.origin(path)
        if base and matches(origin.name, origin.installation.kit.own):
            return None
        try:
            if base:
                self.text(base.node)
        except DamagedError:
            return None
        return base

    def nearer(self, path: str, node: Node, found: Base) -> Base:
        """`found`, unless the file is nearer to the recorded base of another release, as after a restore."""
        recorded = self.recorded(path)
        if recorded is None or recorded.version == found.version:
            return found
        mine, older, newer = map(self.text, (node, recorded.node, found.node))
        if mine and older and newer and distance(mine, older) < distance(mine, newer):
            return replace(recorded, confirmed=False)
        return found


def as_it_is(workspace: Workspace) -> Evidence:
    """The project as it is now, for a command that only reads."""
    scan = workspace.look(current_cover(workspace), new=True)
    objects = workspace.in_memory
    known = ledger.load(objects, workspace.store.current_ledger())
    return Evidence(workspace, TreeView(objects, scan.tree), scan.cover, known)
