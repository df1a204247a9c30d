"""Where a base can come from. `SOURCES` has the proofs, cheapest first, and then the guesses, best first."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from spk_snap.core.system import git
from spk_snap.core.text.lines import lines_of
from spk_snap.kits import thresholds
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.matching import Match
from spk_snap.kits.text.hashed import short_hash
from spk_snap.kits.text.likeness import compared, is_version_of
from spk_snap.merge.bases.question import Found, Question


def _has_fingerprints(ask: Question) -> bool:
    """Settings and instructions have none: they are the user's files, in which a kit has only entries."""
    origin = ask.origin
    is_known = bool(origin.installation.kit.fingerprints) and (
        origin.ships or origin.name in ask.evidence.matcher.table.paths
    )
    return is_known and listed_kind(origin.name) in (None, "ignore") and bool(ask.data)


def _rebuilt(ask: Question, match: Match, *, sure: bool) -> Found:
    matcher = ask.evidence.matcher
    is_dated = match.is_akin or matcher.window(ask.origin)
    release = matcher.release(ask.origin, [match.shipped]) if is_dated else ""
    return ask.derived(matcher.rebuilt(match.shipped, ask.texts()), release=release, sure=sure)


def generated_for_the_project(ask: Question) -> Found | None:
    data = ask.origin.installation.generated(ask.origin.name)
    return ask.derived(data) if data else None


def matching_fingerprint(ask: Question) -> Found | None:
    if not (_has_fingerprints(ask) and ask.data):
        return None
    matcher, origin = ask.evidence.matcher, ask.origin
    found = matcher.exact(origin.name, ask.data)
    if found and origin.digest and not ask.is_as_listed:
        # It has changed since it came, perhaps by a deletion that makes it look like another release's.
        window = matcher.table.window(origin.release) or ()
        found = [each for each in found if any(at in each.releases for at in window)]
    elif found and ask.locked and not ask.evidence.same_text(ask.node, ask.locked.node):
        return None  # The same, by the lock's word.
    return ask.derived(ask.data, release=matcher.release(origin, found)) if found else None


def nearest_of_a_known_release(ask: Question) -> Found | None:
    """Whichever explains the most lines: the recorded base, an add-on's rendering, or a fingerprint."""
    if not _has_fingerprints(ask):
        return None
    evidence, origin = ask.evidence, ask.origin
    found: list[Found] = []
    if (base := ask.recorded) and base.source == "installer" and base.version == origin.version:
        found.append(Found.of(base))
    if origin.addon and ask.locked:
        found.append(ask.locked)
    found += _renderings(ask, has_other=bool(found))
    counts = [
        (0, 0)
        if evidence.same_text(each.node, ask.node)
        else compared(evidence.text(each.node), ask.data)[:2]
        for each in found
    ]
    # An add-on may be from before the project's release, unless the lock saw it arrive.
    is_known = not ask.locked if origin.addon else not evidence.matcher.is_newer(origin)
    match = _nearest(ask) if is_known and (0, 0) not in counts else None
    if match and (not found or (match.cost, match.missing) <= min(counts)):
        is_between = origin.release not in evidence.matcher.table.releases
        # A build between two releases has lines of both.
        if is_between and ask.is_as_listed and all(map(evidence.matcher.table.has_line, lines_of(ask.data))):
            return None
        return _rebuilt(ask, match, sure=True)
    ranked = sorted(zip(counts, found, strict=True), key=lambda each: (each[0], not each[1].preset))
    return ranked[0][1] if ranked else None


def _renderings(ask: Question, *, has_other: bool) -> Iterator[Found]:
    """A rendering is worked out from the user's file, and can miss an edit. So it is the last resort."""
    origin, matcher = ask.origin, ask.evidence.matcher
    for each in origin.installation.renderings(origin.name, ask.data or b"", ask.sources):
        source = ask.sources.get(each.source) or origin.installation.files.read(each.source)
        is_stock = bool(matcher.exact(each.source, source))
        is_extension = each.addon.kind == "extension"
        if is_extension and is_stock and (has_other or _is_fingerprinted(ask, each.data)):
            continue
        if origin.addon or _has_reached(each.data, ask.data):
            made = ask.derived(each.data, sure=None not in ask.sources.values())
            yield replace(made, preset="" if is_extension else each.addon.key, made_from=each.source)


def _is_fingerprinted(ask: Question, rendering: bytes) -> bool:
    """Whether a fingerprint does better. None has an old extension's text in a later release's frame."""
    lines, matcher = lines_of(rendering), ask.evidence.matcher
    if not (match := matcher.nearest(ask.origin, ask.data, ask.normal)):
        return False
    shipped = {each.line for each in match.shipped.lines}
    others = [line for line in lines if short_hash(line) not in shipped]
    return not others or not all(map(matcher.table.has_line, others))


def _has_reached(preset: bytes, data: bytes | None) -> bool:
    """Spec Kit does not render a preset for every agent."""
    added, missing, size = compared(preset, data)
    return is_version_of(missing, size) or not added


def _nearest(ask: Question) -> Match | None:
    matcher, origin = ask.evidence.matcher, ask.origin
    if origin.name not in matcher.table.paths and ask.is_as_listed:
        return None  # A catalog's agent may render commands in any way.
    match = matcher.nearest(origin, ask.data, ask.normal)
    if match and not origin.digest and match.is_akin and match.added >= thresholds.OTHER_AGENT_LINES:
        other = matcher.nearest(origin, ask.data, ask.normal, any_agent=True)
        return other if other and other.added + thresholds.OTHER_AGENT_LINES <= match.added else match
    return match


def skill_with_its_hash(ask: Question) -> Found | None:
    skill = ask.installed_skill
    data = skill.files.get(ask.origin.name) if skill and skill.is_confirmed else None
    return None if data is None else ask.found(ask.evidence.stored(data))


def listed_and_at_hand(ask: Question) -> Found | None:
    recorded = [ask.recorded.node] if ask.recorded else []
    shipped = ask.listed_among([*recorded, ask.node])
    # Only a recorded base knows the shipped mode.
    with_mode = next((each for each in recorded if shipped and each.ref == shipped.ref), shipped)
    return Found(with_mode, True, ask.origin.version) if with_mode else None


def recorded_and_confirmed(ask: Question) -> Found | None:
    """Where a manifest lists the file, its hash decides instead."""
    base = ask.recorded
    is_current = base and base.confirmed and base.version == ask.origin.version
    return Found.of(base) if base and is_current and not ask.origin.digest else None


def listed_and_in_the_lock(ask: Question) -> Found | None:
    return ask.locked if ask.locked and ask.locked.confirmed else None


def listed_and_in_a_snapshot(ask: Question) -> Found | None:
    shipped = ask.origin.digest and ask.listed_among(ask.evidence.history.versions(ask.path))
    return ask.found(shipped) if shipped else None


def listed_and_in_git(ask: Question) -> Found | None:
    shipped = ask.search and ask.listed_among(git.versions(ask.evidence.root, ask.origin.name))
    return ask.found(shipped) if shipped else None


def replayed(ask: Question) -> Found | None:
    evidence, origin = ask.evidence, ask.origin
    if not ask.search or (origin.installation.kit.fingerprints and is_covered(ask)):
        return None
    data = evidence.replays.find(origin, has_fallback=bool(ask.locked))
    return None if data is None else ask.found(evidence.stored(data))


def is_covered(ask: Question) -> bool:
    """Whether the fingerprints have all that a replay could tell."""
    return ask.evidence.matcher.is_recognised and not ask.evidence.matcher.is_newer(ask.origin)


def recorded_and_unconfirmed(ask: Question) -> Found | None:
    base, origin = ask.recorded, ask.origin
    if base and not base.confirmed and base.version == origin.version:
        return Found.of(base)
    is_same = base and not origin.digest and ask.evidence.same_text(ask.node, base.node)
    return Found(base.node, False, origin.version) if base and is_same else None


def in_the_lock(ask: Question) -> Found | None:
    return ask.locked


def skill_as_first_seen(ask: Question) -> Found | None:
    data = ask.installed_skill.files.get(ask.origin.name) if ask.installed_skill else None
    return None if data is None else ask.derived(data, sure=False)


def committed_with_its_manifest(ask: Question) -> Found | None:
    """For the files that a manifest leaves out, if their release cannot be replayed."""
    origin, kit = ask.origin, ask.origin.installation
    if not (ask.search and origin.ships and kit.listed and kit.kit.version and not kit.kit.fingerprints):
        return None
    if origin.digest or is_own(ask):
        return None
    versions = (
        ask.evidence.committed_with(stamp).get(origin.name) for stamp in kit.files.glob(kit.kit.version.files)
    )
    data = next(filter(None, versions), None)
    return replace(ask.derived(data, sure=False), is_named_by_folder=True) if data else None


def nearest_of_an_earlier_release(ask: Question) -> Found | None:
    match = _nearest(ask) if _has_fingerprints(ask) else None
    return _rebuilt(ask, match, sure=False) if match else None


SOURCES: list[Callable[[Question], Found | None]] = [
    generated_for_the_project,
    matching_fingerprint,
    skill_with_its_hash,
    nearest_of_a_known_release,
    listed_and_at_hand,
    recorded_and_confirmed,
    listed_and_in_the_lock,
    listed_and_in_a_snapshot,
    listed_and_in_git,
    replayed,
    # The rest are guesses. A file that is replaced, merged or removed on their word is named.
    recorded_and_unconfirmed,
    in_the_lock,
    skill_as_first_seen,
    committed_with_its_manifest,
    nearest_of_an_earlier_release,
]


def find_base(ask: Question) -> Found | None:
    if ask.recorded and ask.node.ref in ask.recorded.earlier and not matching_fingerprint(ask):
        # The file is what an earlier command left, as after a `git checkout`, so it is its own base.
        return Found(ask.node, ask.is_as_listed, ask.origin.version)
    return next(filter(None, (source(ask) for source in SOURCES)), None)


def is_own(ask: Question) -> bool:
    """For a file that has no base: whether no kit can have shipped it."""
    evidence, addon = ask.evidence, ask.origin.addon
    if evidence.installed.is_another_kits(ask.path):
        return bool(ask.installed_skill) or evidence.installed.lists_its_folder(ask.path)
    if addon:
        return addon.manifest in evidence.matcher.table.paths and ask.origin.name.startswith(addon.folder)
    if is_covered(ask) or (evidence.matcher.is_recognised and not ask.origin.ships):
        return True
    return evidence.replays.rule_out(ask.origin)
