"""The kit's files that git ignores, although it tracked their forerunners. No clone would have them."""

import re
from collections.abc import Iterator

from spk_snap.api.doctor.causes import IGNORED
from spk_snap.api.doctor.subject import Subject
from spk_snap.core.results import Finding
from spk_snap.core.system import git
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import MANIFESTS, is_manifest

_IS_MEANT = re.compile(rb"speckit|spk-snap")


def check(subject: Subject) -> Iterator[Finding]:
    """A rule that names Spec Kit's commands, or our lock, is meant for them, and the owner's rule holds."""
    root = subject.workspace.root
    names = [path for agent in subject.agents for path in agent.commands.values()]
    rules = git.rules(root, [*names, *subject.nodes.keys() & {LOCK_NAME}])
    rules = {name: rule for name, rule in rules.items() if not _IS_MEANT.search(rule.split(b":", 2)[2])}
    if not rules:
        return
    folders = {".specify", LOCK_NAME, *map(top_folder, (*names, *layouts.all_patterns()))}
    tracked = set(git.tracked(root, sorted(folders)))
    # Those that left git in the commit which last changed the manifests count too.
    dropped = git.deleted_along_with(root, MANIFESTS) if any(map(is_manifest, tracked)) else []
    gone = (name for name in (*tracked, *dropped) if name not in subject.nodes or name not in rules)
    earlier = {(key, layouts.command_name(name)) for name in gone for key in layouts.owners(name)}
    hint = "So that clones get it, use git add -f."
    for name in sorted(rules.keys() - tracked):
        if name == LOCK_NAME and any(each.startswith(".specify/") for each in tracked):
            yield Finding(IGNORED, name, None, "git ignores it, and it is meant to be committed", hint)
        elif any((key, layouts.command_name(name)) in earlier for key in layouts.owners(name)):
            yield Finding(IGNORED, name, None, "git ignores it, but tracked the file that it replaces", hint)
