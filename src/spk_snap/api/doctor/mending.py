"""Writing the answers of findings that have a sure one, and the paths that an installer sent astray."""

import re
from collections.abc import Iterable
from functools import cache, partial

from spk_snap.api.doctor.subject import Mend
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text import lines
from spk_snap.kits.layout import Layout
from spk_snap.kits.speckit.redirects import PATH, Redirects


def by_file(mends: Iterable[Mend]) -> dict[str, dict[str, str]]:
    """For each file, the new text of each line by its old one."""
    found: dict[str, dict[str, list[Mend]]] = {}
    for mend in mends:
        found.setdefault(mend.finding.path, {}).setdefault(mend.line, []).append(mend)
    return {
        path: {line: _mended(line, each) for line, each in chosen.items()} for path, chosen in found.items()
    }


def _mended(line: str, mends: list[Mend]) -> str:
    parts, done = [], 0
    for start, end, text in sorted({(mend.start, mend.end, mend.text) for mend in mends}):
        if start >= done:
            parts += [line[done:start], text]
            done = end
    return "".join(parts) + line[done:]


def with_lines(objects: ObjectStore, node: Node, mended: dict[str, str]) -> Node:
    """Every other byte stays, and so do the line endings."""
    if not (text := lines.read(nodes.read(objects, node))):
        return node
    new = [mended.get(bare := lines.bare(line), bare) + line[len(bare) :] for line in text.lines]
    return nodes.store_bytes(objects, text.rewrite(new, text.final), node.permissions)


def with_working_paths(before: Layout, after: Layout, root: str) -> Layout:
    """What Spec Kit wrote, as it should have. The merge takes that for upstream's, so it is no edit."""
    redirects, changes = Redirects(after.spec_kit, root), dict[str, Node]()
    if not after.addons:
        return after

    @cache
    def as_it_was(role: str) -> str:
        paths = (agent.commands[role] for agent in before.agents.values() if role in agent.commands)
        return "\n".join(before.text(before.resolved(path)) for path in paths)

    for step in before.changes_to(after):
        origin = after.origin(step.path)
        if not (step.new_file and step.new_file.is_file and origin.role) or origin.digest:
            continue
        text = after.text(step.path)
        if working := redirects.in_command(origin.name, text, partial(as_it_was, origin.role)):
            mend = partial(PATH.sub, lambda found, working=working: working.get(found[0], found[0]))
            mended = {line: mend(line) for line in re.split(r"\r?\n", text) if ".specify/" in line}
            changes[step.path] = with_lines(after.objects, step.new_file, mended)
    return after.changed(changes) if changes else after
