"""The kit's files that git ignores, although it tracked their forerunners. No clone would have them."""

import re
from collections import Counter
from collections.abc import Iterator

from spk_snap.api.doctor.subject import Subject
from spk_snap.core.reporter import command_line, count
from spk_snap.core.results import Finding
from spk_snap.core.system import git
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits import thresholds
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import is_manifest
from spk_snap.merge.conflicts.file_names import is_conflict_file

IGNORED = "ignored-by-git"
_RECORD = re.compile(r"\.specify/(in[\w-]+\.json|\w+/(\.registry|workflow-registry\.json))")
_PRIVATE = re.compile(r"(local-config|\.local)\.\w+$|\.pyc$")


def check(subject: Subject) -> Iterator[Finding]:
    folders: dict[str, list[str]] = {}
    for name in left_out(subject):
        if name == LOCK_NAME:
            hint = f"So that clones get it, run this in the project's root: git add -f {LOCK_NAME}"
            yield Finding(
                IGNORED, name, None, f"git ignores {LOCK_NAME}, which is meant to be committed", hint
            )
            continue
        folders.setdefault(
            "/".join(name.split("/")[:2]) if layouts.command_name(name) else ".specify", []
        ).append(name)
    for folder, names in folders.items():
        message = f"git ignores {count(len(names), 'new file')} in {folder}, but tracked the earlier ones"
        command = command_line(["git", "add", "-f", "--", *patterns(names)])
        hint = f"So that clones get them, run this in the project's root: {command}"
        yield Finding(IGNORED, folder, None, message, hint)


def patterns(names: list[str]) -> list[str]:
    """For git: the commands by their layouts, and the other files by their names."""
    return sorted({layouts.pattern_of(name) if layouts.command_name(name) else name for name in names})


def left_out(subject: Subject) -> list[str]:
    root, names = (
        subject.workspace.root,
        [name for name in subject.nodes if _is_kits(subject, name)],
    )
    if not (rules := git.rules(root, names)):
        return []
    tracked = set(git.tracked(root, sorted({name.split("/")[0] for name in names} | _earlier_folders())))
    tracked = {name for name in tracked if _is_kits(subject, name)}
    # A rule that was overridden for several of the kit's files was not meant for them.
    overridden = Counter(git.rules(root, sorted(tracked)).values())
    forerunners = tracked | (_dropped_by_an_upgrade(subject) if any(map(is_manifest, tracked)) else set())
    earlier = {(key, layouts.command_name(name)) for name in forerunners for key in layouts.owners(name)}
    heirs = [
        name
        for name in rules.keys() - tracked
        if any((key, layouts.command_name(name)) in earlier for key in layouts.owners(name))
    ]
    overridden.update(rules[name] for name in heirs)
    # A rule such as `*.lock` was not meant for ours.
    if tracked and LOCK_NAME in rules and b"spk-snap" not in rules[LOCK_NAME]:
        heirs.append(LOCK_NAME)
    return sorted(
        name
        for name in rules.keys() - tracked
        if name in heirs or overridden[rules[name]] >= thresholds.FILES_OF_A_KIT
    )


def _earlier_folders() -> set[str]:
    return {pattern.split("/")[0] for pattern in layouts.all_patterns()}


def _is_kits(subject: Subject, name: str) -> bool:
    origin = subject.layout.origin(name)
    is_spec_kits = origin.installation is subject.layout.spec_kit and (origin.ships or origin.addon)
    is_record = is_manifest(name) or _RECORD.fullmatch(name) or is_conflict_file(name) or name == LOCK_NAME
    return bool(is_spec_kits or is_record) and not _PRIVATE.search(name)


def _dropped_by_an_upgrade(subject: Subject) -> set[str]:
    """The files that left git, and the project, in the commit that last changed the manifests."""
    deleted = git.deleted_along_with(subject.workspace.root, ".specify/integrations")
    return {name for name in deleted if name not in subject.nodes}
