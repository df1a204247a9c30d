"""Which of a project's agents to upgrade, and under which keys."""

import glob
import os

from msgspec import Struct

from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.system import git
from spk_snap.core.text.lines import lines_of
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.line import short_hash
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import Bookkeeping, is_key
from spk_snap.kits.speckit.inventory import inventory

GENERIC = "generic"
_PLAN = ".claude/skills/speckit-plan/SKILL.md"
_NOT_AN_AGENTS = (".git", ".specify", ".venv", "specs", "node_modules")
#: Of the agents that share a folder or a text, these are by far the commonest.
_USUAL = ("codex", "claude", "copilot", "cursor-agent", "gemini")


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


def moved_plan_command(root: str) -> tuple[str, str] | None:
    """The path of a plan command in no known layout, and the agent whose folder or text it has."""
    files, table = FolderFiles(root), fingerprints(spec_kit())
    for path in _named_like_it(root):
        if "scripts/" not in (text := files.text(path)) or "setup-plan" not in text.replace("_", "-"):
            continue
        lines = set(map(short_hash, lines_of(files.read(path))))
        unlike = {
            key: min(len(lines ^ {line.line for line in each.lines}) for each in table.of_path(shipped))
            for shipped in table.alike(_PLAN)
            for key in layouts.owners(shipped)
        }
        current = [key for key, agent in layouts.agents().items() if key in unlike and not agent.retired]
        top = path.partition("/")[0] + "/"
        at_home = [
            key for key in current if any(each.startswith(top) for each in layouts.agents()[key].patterns)
        ]
        usual = [key for key in _USUAL if key in (at_home or current)]
        return path, min(usual or at_home, key=lambda key: unlike[key])
    return None


def _named_like_it(root: str) -> list[str]:
    found = []
    for top in (name for name in FolderFiles(root).names("") if name not in _NOT_AN_AGENTS):
        for depth in range(3):
            start = f"{glob.escape(top)}/{'*/' * depth}*plan"
            found += [
                path
                for end in ("*.md", "*.toml", "*/SKILL.md")
                for path in glob.glob(start + end, root_dir=root)
            ]
    return sorted(path.replace(os.sep, "/") for path in found)
