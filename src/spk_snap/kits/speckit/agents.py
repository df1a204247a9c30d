"""Which of a project's agents to upgrade, and under which keys."""

import glob
import os

from msgspec import Struct

from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.system import git
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import Bookkeeping, is_key
from spk_snap.kits.speckit.inventory import inventory

GENERIC = "generic"


class Agents(Struct, frozen=True):
    #: The default one last.
    keys: list[str]
    warnings: list[str] = []
    #: The retired agents, each with the one that serves it now.
    replaced: dict[str, str] = {}
    #: Where "generic" is to put its commands, if it serves one of those.
    generic_folder: str = ""
    #: Those that are on record, but whose files the user has deleted.
    gone: list[str] = []


def find_agents(root: str, bookkeeping: Bookkeeping, named: list[str] | None = None) -> Agents:
    """`named` are agents that the user says are there."""
    named = named or []
    if odd := [key for key in named if not is_key(key)]:
        raise UsageError(f'"{odd[0]}" is not an agent\'s key', "For example: --integration claude")
    found = [each for each in inventory(FolderFiles(root), bookkeeping, named).values() if each.is_installed]
    known, warnings = [each.key for each in found], []
    for agent in (each for each in found if each.is_guess):
        folder = agent.facts.globs[0].partition("/speckit")[0]
        warnings.append(f"{folder} is taken for {agent.key}'s. If it is not, add: --integration KEY")
    gone = _deleted(root, bookkeeping, [key for key in known if key not in named], is_sole=not known[1:])
    for key in gone:
        hint = Hint("To install it again: ", ["upgrade", "--integration", key])
        warnings.append(f"{key} is left out, since all of its files have been deleted. {hint}")
    keys = sorted((key for key in known if key not in gone), key=lambda key: key == bookkeeping.default)
    return Agents(keys, warnings, gone=gone)


def _deleted(root: str, bookkeeping: Bookkeeping, keys: list[str], *, is_sole: bool) -> list[str]:
    """A clone also lacks the files that git ignores, and nobody has deleted those."""
    gone = []
    for key in (key for key in keys if key in bookkeeping.manifests):
        listed = [path for path in bookkeeping.manifests[key].files if not path.startswith(".specify/")]
        # The only agent may have been emptied in order to be installed afresh.
        signs = [path.partition("/")[0] for path in listed] if is_sole else listed
        is_there = any(os.path.lexists(os.path.join(root, path)) for path in signs) or any(
            glob.glob(pattern, root_dir=root) for pattern in layouts.agent(key).legacy
        )
        if listed and not is_there and not git.ignored(root, listed):
            gone.append(key)
    return gone


def for_release(found: Agents, version: str) -> Agents:
    """A retired agent gets its successor, or else "generic" with its folder."""
    keys, replaced, warnings, folder = list[str](), dict[str, str](), list(found.warnings), ""
    for key in found.keys:
        agent = layouts.agent(key)
        if not agent.is_retired_in(version):
            keys.append(key)
        elif agent.successor or GENERIC not in (*found.keys, *keys):
            keys.append(replaced.setdefault(key, agent.successor or GENERIC))
            folder = folder if agent.successor else agent.legacy[0].rpartition("/")[0]
        else:
            warnings.append(
                f"Spec Kit no longer supports {key}, and generic is taken, so its files stay as they are"
            )
    return Agents(list(reversed(dict.fromkeys(reversed(keys)))), warnings, replaced, folder, found.gone)
