"""The search for one file's base. A candidate that a proof bears out wins, and else the nearest does."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.store import ledger
from spk_snap.core.store.nodes import Node
from spk_snap.core.system import git
from spk_snap.core.text.lines import lines_of, same_text
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits import thresholds
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.line import all_known, read_lines, short_hash, stored_lines, with_known_values
from spk_snap.kits.manifests import with_digest
from spk_snap.kits.speckit.matching import Match, Normal
from spk_snap.kits.text.likeness import compared, is_version_of
from spk_snap.merge.bases.base import Base
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.locked_skills import InstalledSkill


class Candidate(Struct, frozen=True):
    """A text that may have been shipped. `Base` explains the fields that it has too."""

    content: Node | bytes
    #: Whether it is the kit's own work for the release that the project has, as a replay is.
    is_kits_own: bool = False
    #: Whether it may serve without a proof. An earlier version of the file may not: it can be the user's.
    is_guess: bool = True
    #: Whether it can be worked out again at any time, and so need not be recorded.
    is_derived: bool = True
    #: The ledger's entry, if it comes from there.
    record: ledger.Base | None = None
    release: str = ""
    made_from: str = ""
    preset: str = ""
    is_named_by_folder: bool = False


class Search:
    """For the base of the file at `path`, which now holds `node`."""

    def __init__(
        self,
        evidence: Evidence,
        path: str,
        node: Node,
        *,
        is_thorough: bool,
        successor: bytes | None,
        sources: Mapping[str, bytes | None],
    ) -> None:
        self.evidence, self.path, self.node = evidence, path, node
        #: Whether to try the places that may take seconds.
        self.is_thorough = is_thorough
        #: A later version of the file, which has the text of many old lines.
        self.successor = successor
        #: For each edited add-on file that this one was rendered from: its base, or None if it has none.
        self.sources = sources
        self.origin = evidence.layout.origin(path)
        self.data = evidence.text(node)
        # A file that was rendered from an edited source had those edits when its base was recorded.
        self.recorded = None if sources else evidence.recorded(path)

    def base(self) -> Base | None:
        if self.recorded and self.node.ref in self.recorded.earlier and not any(_exact_fingerprint(self)):
            # The file is what an earlier command left, as after a `git checkout`, so it is its own base.
            return self._as_base(Candidate(self.node, is_derived=False), self.is_as_listed)
        guesses = []
        for candidate in (each for source in CANDIDATES for each in source(self)):
            for proof in PROOFS:
                if proved := proof(self, candidate):
                    return self._as_base(proved, True)
            if candidate.is_guess:
                guesses.append(candidate)
        # Lines that the file lacks do not count, or a deletion of the user's would pass for an older text.
        if len(guesses) > 1:
            guesses.sort(key=lambda each: self.distance(each)[0])
        return self._as_base(guesses[0], False) if guesses else None

    def _as_base(self, found: Candidate, is_proved: bool) -> Base:
        evidence, record = self.evidence, found.record
        node = found.content if isinstance(found.content, Node) else evidence.stored(found.content)
        if record is None and not found.is_derived:
            record = ledger.Base(node, is_proved, self.origin.version)
            if is_proved:
                record = evidence.nearer(self.path, self.node, record)
            node, is_proved = record.node, record.confirmed
        elif record is None and self.recorded:  # Only a recorded base knows the shipped mode.
            node = replace(node, mode=node.mode | self.recorded.node.permissions)
        return Base(
            node,
            evidence.text(node),
            is_proved,
            found.release,
            record,
            found.made_from,
            found.preset,
            found.is_named_by_folder,
        )

    def distance(self, candidate: Candidate) -> tuple[int, int]:
        """How many lines with words only the file has, and how many only the candidate has."""
        content = candidate.content
        data = self.evidence.text(content) if isinstance(content, Node) else content
        if data is not None and self.data is not None and same_text(data, self.data):
            return 0, 0
        return compared(data, self.data)[:2]

    def is_own(self) -> bool:
        """For a file that has no base: whether no kit can have shipped it."""
        layout, matcher, addon = self.evidence.layout, self.evidence.matcher, self.origin.addon
        if layout.is_another_kits(self.path):
            return bool(self.installed_skill) or layout.lists_its_folder(self.path)
        if addon:
            return addon.manifest in matcher.table.paths and self.origin.name.startswith(addon.folder)
        if matcher.covers(self.origin) or (matcher.is_recognised and not self.origin.ships):
            return True
        return self.evidence.replays.rule_out(self.origin)

    @cached_property
    def normal(self) -> Normal:
        from spk_snap.merge.content import format_of  # Slow to load, and an exact match does not need it.

        return format_of(self.path).normal.text

    @cached_property
    def is_as_listed(self) -> bool:
        return self.evidence.listed_form(self.path, self.node) is not None

    @cached_property
    def has_fingerprints(self) -> bool:
        """Settings and instructions have none: they are the user's files, in which a kit has only entries."""
        origin = self.origin
        if not (self.data and origin.installation.kit.fingerprints):
            return False
        is_known = origin.ships or origin.name in self.evidence.matcher.table.paths
        return is_known and listed_kind(origin.name) in (None, "ignore")

    @cached_property
    def installed_skill(self) -> InstalledSkill | None:
        """The skill that this path is in, as it was installed."""
        skill = self.origin.installation.skill(self.origin.name)
        return self.evidence.skills.as_installed(skill, search=self.is_thorough) if skill else None

    @cached_property
    def locked(self) -> bytes | None:
        """The text that the lock has the fingerprint of. Anyone may have written that, so it is no proof."""
        evidence, origin = self.evidence, self.origin
        entry = evidence.locked.get(origin.name)
        if entry is None or self.data is None or not evidence.is_beyond_table(origin):
            return None
        if not entry.hashes:
            return self.data if sha256(self.data).hexdigest() == entry.digest else None
        data = entry.text(self.texts())
        if origin.digest and all_known(read_lines(data)) and not evidence.listed_form(self.path, data):
            evidence.tell(
                f"{LOCK_NAME} is wrong about {origin.name}, by the kit's manifest, and is passed over"
            )
            return None
        return data

    @cached_property
    def nearest_fingerprint(self) -> Match | None:
        matcher, origin = self.evidence.matcher, self.origin
        if origin.name not in matcher.table.paths and self.is_as_listed:
            return None  # A catalog's agent may render commands in any way.
        match = matcher.nearest(origin, self.data, self.normal, self.successor)
        if match and not origin.digest and match.is_akin and match.added >= thresholds.OTHER_AGENT_LINES:
            other = matcher.nearest(origin, self.data, self.normal, self.successor, any_agent=True)
            if other and other.added + thresholds.OTHER_AGENT_LINES <= match.added:
                return other
        return match

    def rebuilt(self, match: Match) -> Candidate:
        matcher = self.evidence.matcher
        is_dated = match.is_akin or matcher.window(self.origin)
        release = matcher.release(self.origin, [match.shipped]) if is_dated else ""
        return Candidate(matcher.rebuilt(match.shipped, self.texts()), release=release)

    def texts(self) -> Iterator[bytes | None]:
        """Where the text of a shipped line may be, the cheapest first."""
        evidence, name = self.evidence, self.origin.name
        yield from (self.data, self.successor, evidence.text(self.recorded.node) if self.recorded else None)
        if self.is_thorough:
            yield from map(evidence.layout.read, evidence.matcher.table.alike(name))
            yield from git.versions(evidence.root, name)


def _generated(search: Search) -> Iterator[Candidate]:
    if data := search.origin.installation.generated(search.origin.name):
        yield Candidate(data, is_kits_own=True)


def _exact_fingerprint(search: Search) -> Iterator[Candidate]:
    if not (search.has_fingerprints and search.data):
        return
    matcher, origin = search.evidence.matcher, search.origin
    found = matcher.exact(origin.name, search.data)
    if found and origin.digest and not search.is_as_listed:
        # It has changed since it came, perhaps by a deletion that makes it look like another release's.
        window = matcher.table.window(origin.release) or ()
        found = [each for each in found if any(at in each.releases for at in window)]
    elif found and search.locked and not same_text(search.data, search.locked):
        return  # The lock records other shipped text, so this match is a coincidence.
    if found:
        yield Candidate(search.data, is_kits_own=True, release=matcher.release(origin, found))


def _installed_skill(search: Search) -> Iterator[Candidate]:
    skill = search.installed_skill
    if skill and (data := skill.files.get(search.origin.name)) is not None:
        yield Candidate(data, is_kits_own=skill.is_proved, is_derived=not skill.is_proved)


def _nearest_of_a_known_release(search: Search) -> Iterator[Candidate]:
    """Whichever explains the most lines: the recorded base, an add-on's rendering, or a fingerprint.

    This comes before the manifest's hash, which some releases of Spec Kit take of the user's own text.
    """
    if not search.has_fingerprints:
        return
    matcher, origin, record = search.evidence.matcher, search.origin, search.recorded
    found = []
    if record and record.source == "installer" and record.version == origin.version:
        found.append(Candidate(record.node, is_kits_own=record.confirmed, record=record))
    if origin.addon and search.locked:
        found.append(Candidate(search.locked))
    found += _renderings(search, has_other=bool(found))
    best = min(found, key=lambda each: (search.distance(each), not each.preset), default=None)
    distance = search.distance(best) if best else None
    # An add-on may be from before the project's release, unless the lock saw it arrive.
    is_known = not search.locked if origin.addon else not matcher.is_newer(origin)
    match = search.nearest_fingerprint if is_known and distance != (0, 0) else None
    if match and (distance is None or (match.cost, match.missing) <= distance):
        # A build between two releases has lines of both, and only its manifest describes it.
        is_between = origin.release not in matcher.table.releases and search.is_as_listed
        if not (is_between and all(map(matcher.table.has_line, lines_of(search.data)))):
            yield replace(search.rebuilt(match), is_kits_own=True)
    elif best:
        yield best


def _renderings(search: Search, *, has_other: bool) -> Iterator[Candidate]:
    """A rendering is worked out from the user's file, and can miss an edit. So it is the last resort."""
    origin, matcher = search.origin, search.evidence.matcher
    for each in origin.installation.renderings(origin.name, search.data or b"", search.sources):
        source = search.sources.get(each.source) or search.evidence.layout.read(each.source)
        is_extension = each.addon.kind == "extension"
        is_bundled = is_extension and matcher.exact(each.source, source)
        if is_bundled and (has_other or _is_fingerprint_better(search, each.data)):
            continue
        # Spec Kit does not render a preset for every agent.
        if origin.addon or _may_have_become(each.data, search.data):
            yield Candidate(
                each.data,
                is_kits_own=None not in search.sources.values(),
                made_from=each.source,
                preset="" if is_extension else each.addon.key,
            )


def _may_have_become(base: bytes, mine: bytes | None) -> bool:
    added, missing, size = compared(base, mine)
    return not added or is_version_of(missing, size)


def _is_fingerprint_better(search: Search, rendering: bytes) -> bool:
    """Fingerprints do not cover an old extension rendered by a newer Spec Kit."""
    matcher = search.evidence.matcher
    if not (match := matcher.nearest(search.origin, search.data, search.normal)):
        return False
    shipped = {each.line for each in match.shipped.lines}
    others = [line for line in lines_of(rendering) if short_hash(line) not in shipped]
    return not others or not all(map(matcher.table.has_line, others))


def _in_the_ledger(search: Search) -> Iterator[Candidate]:
    if not (record := search.recorded):
        return
    if record.version == search.origin.version:
        yield Candidate(record.node, is_guess=not record.confirmed, record=record)
    else:
        is_same = not search.origin.digest and search.evidence.same_text(search.node, record.node)
        yield Candidate(record.node, is_guess=is_same, is_derived=False)


def _settings_as_created(search: Search) -> Iterator[Candidate]:
    """A settings file that the kit made whole. Only a merge needs its base: else it is the user's file."""
    name = search.origin.name
    listed = search.origin.installation.listed_settings.get(name)
    if not (listed and search.successor):
        return
    texts = [*lines_of(search.data), *lines_of(search.successor)]
    # The manifest's hash alone could be of the user's text, so only a fingerprint's text is tried.
    for shipped in search.evidence.matcher.table.of_path(name):
        if data := with_digest(stored_lines(with_known_values(shipped.lines, texts)), listed.digest):
            yield Candidate(data, is_kits_own=True)


def _as_it_is(search: Search) -> Iterator[Candidate]:
    yield Candidate(search.node, is_guess=False, is_derived=False)


def _in_the_lock(search: Search) -> Iterator[Candidate]:
    if search.locked is not None:
        yield Candidate(search.locked)


def _earlier_versions(search: Search) -> Iterator[Candidate]:
    """Those in snapshots and in git. Only a manifest's hash can tell the shipped one among them."""
    evidence = search.evidence
    if not search.origin.digest:
        return
    for node in evidence.versions(search.path):
        yield Candidate(node, is_guess=False, is_derived=False)
    for data in git.versions(evidence.root, search.origin.name) if search.is_thorough else ():
        yield Candidate(data, is_guess=False, is_derived=False)


def _replayed(search: Search) -> Iterator[Candidate]:
    evidence, origin = search.evidence, search.origin
    if not search.is_thorough or (origin.installation.kit.fingerprints and evidence.matcher.covers(origin)):
        return
    if any(_nearest_of_a_known_release(search)):
        return  # A replay has the release's own add-ons, and the project's may be older.
    if (data := evidence.replays.find(origin, has_fallback=search.locked is not None)) is not None:
        yield Candidate(data, is_kits_own=True, is_derived=False)


def _committed_with_its_manifest(search: Search) -> Iterator[Candidate]:
    """For the files that a manifest leaves out, if their release cannot be replayed."""
    origin, installation = search.origin, search.origin.installation
    stamp = installation.kit.version
    if not (search.is_thorough and origin.ships and installation.listed and stamp):
        return
    if installation.kit.fingerprints or origin.digest or search.is_own():
        return
    for path in installation.files.glob(stamp.files):
        if data := search.evidence.committed_with(path).get(origin.name):
            yield Candidate(data, is_named_by_folder=True)


def _nearest_of_any_release(search: Search) -> Iterator[Candidate]:
    if search.has_fingerprints and search.nearest_fingerprint:
        yield search.rebuilt(search.nearest_fingerprint)


#: The search stops at the first that is proved, so the cheap ones come first. The order also breaks ties.
CANDIDATES: list[Callable[[Search], Iterator[Candidate]]] = [
    _generated,
    _exact_fingerprint,
    _nearest_of_a_known_release,
    _installed_skill,
    _in_the_ledger,
    _settings_as_created,
    _as_it_is,
    _in_the_lock,
    _earlier_versions,
    _replayed,
    _committed_with_its_manifest,
    _nearest_of_any_release,
]


def _made_by_the_kit(search: Search, candidate: Candidate) -> Candidate | None:
    return candidate if candidate.is_kits_own else None


def _has_the_manifests_hash(search: Search, candidate: Candidate) -> Candidate | None:
    if not (listed := search.evidence.listed_form(search.path, candidate.content)):
        return None
    if search.recorded and search.recorded.node.ref == listed.ref:
        listed = search.recorded.node  # Only a recorded base knows the shipped mode.
    return replace(
        candidate, content=listed, is_derived=candidate.is_derived and not candidate.record, record=None
    )


def _seen_to_arrive(search: Search, candidate: Candidate) -> Candidate | None:
    """Where a manifest lists the file, its hash decides instead."""
    if not (candidate.record and candidate.record.confirmed) or search.origin.digest:
        return None
    # Releases of an add-on can share a version, so only the lock tells that a teammate has updated it.
    locked = search.locked if search.origin.addon else None
    return None if locked and search.distance(Candidate(locked)) < search.distance(candidate) else candidate


#: Each gives the candidate in the form that it proves, which may have other line endings.
PROOFS: list[Callable[[Search, Candidate], Candidate | None]] = [
    _made_by_the_kit,
    _has_the_manifests_hash,
    _seen_to_arrive,
]
