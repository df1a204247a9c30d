"""Where an agent's commands are, and which earlier files they have taken over from."""

from collections import defaultdict
from collections.abc import Iterator

from spk_snap.kits import thresholds
from spk_snap.kits.files import TreeFiles
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.kit import Kit
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import SHARED, Bookkeeping


def commands_in(files: TreeFiles, pattern: str) -> Iterator[tuple[str, str]]:
    """The role and path of each command in one layout, also behind links."""
    folder, rest = pattern.partition("*")[0].rpartition("/")[0], pattern.partition("*")[2]
    for entry in files.names(files.resolved(folder)):
        name = f"{folder}/{entry}" + ("/" + rest.partition("/")[2] if "/" in rest else "")
        role = layouts.command_name(name)
        if role and layouts.pattern_of(name) == pattern and files.size(name) is not None:
            yield role, name


def layouts_in_use(bookkeeping: Bookkeeping) -> dict[str, set[str]]:
    return {
        key: {layouts.pattern_of(path) for path in manifest.files if layouts.command_name(path)}
        for key, manifest in bookkeeping.manifests.items()
        if key != SHARED
    }


def by_role(files: TreeFiles, patterns: set[str]) -> dict[str, str]:
    """Where a command is two files, the larger holds its text and the other points to it."""
    found = [each for pattern in sorted(patterns) for each in commands_in(files, pattern)]
    return dict(sorted(found, key=lambda each: node.size if (node := files.get(each[1])) else 0))


def of_layouts(
    before: TreeFiles, after: TreeFiles, then: Bookkeeping, now: Bookkeeping
) -> dict[str, list[str]]:
    """For each command of an agent that was just installed or upgraded: where it was before."""
    using, used = layouts_in_use(now), layouts_in_use(then)
    current = set().union(*using.values())
    # What `integration switch` took out.
    switched = [pattern for key in used.keys() - using.keys() for pattern in used[key]]
    found: dict[str, list[str]] = defaultdict(list)
    for key, patterns in using.items():
        manifest = f".specify/integrations/{key}.manifest.json"
        if before.get(manifest) == after.get(manifest):
            continue
        targets = by_role(after, patterns)
        related = layouts.patterns_before(key) + (switched if key not in used else [])
        for pattern in dict.fromkeys([*related, *used.get(key, ())]):
            for role, name in commands_in(before, pattern) if pattern not in current else ():
                if role in targets:
                    found[targets[role]].append(name)
        for pattern in patterns:
            for role, name in commands_in(before, pattern):
                was, left = before.get(name), after.get(name)
                if (
                    was
                    and left
                    and left.size <= thresholds.POINTER_BYTES < was.size
                    and not before.get(targets.get(role, name))
                ):
                    found[targets[role]].append(name)
    return found


def of_folders(before: TreeFiles, after: TreeFiles, kit: Kit) -> dict[str, list[str]]:
    """For each file in a folder that the first releases had elsewhere: where it was before."""
    found, table = {}, fingerprints(kit)
    for folder, later in kit.moved_folders.items():
        for name in table.paths if table else ():
            target = later + name.removeprefix(folder)
            if (
                name.rpartition("/")[0] == folder
                and before.view.file(name)
                and after.view.file(target)
                and not before.view.get(target)
            ):
                found[target] = [name]
    return found
