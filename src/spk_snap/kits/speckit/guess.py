"""Guessing the agent of a project whose commands the user has moved or renamed."""

import glob
import os

from spk_snap.core.text.lines import lines_of
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.line import short_hash
from spk_snap.kits.speckit import layouts

_PLAN = ".claude/skills/speckit-plan/SKILL.md"
_NOT_AN_AGENTS = (".git", ".specify", ".venv", "specs", "node_modules")
#: Of the agents that share a folder or a text, these are by far the commonest.
_USUAL = ("codex", "claude", "copilot", "cursor-agent", "gemini")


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
