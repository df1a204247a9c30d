"""Which file here takes the edits of which file in the source."""

from collections.abc import Iterator

from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.layout import Layout
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.content import commands
from spk_snap.merge.routes import Route


def carry_routes(source: Source, here: Layout) -> Iterator[Route]:
    """A target is the kit's name for a file here.

    The largest files come first: where a command is two files, the other one only points to it.
    """
    there = source.evidence.layout
    sizes = {
        path: node.size
        for path, node in there.nodes.items()
        if node.is_file and there.policy(path) == "merge"
    }
    for path in sorted(sizes, key=lambda path: -sizes[path]):
        name = there.origin(path).name
        if is_bookkeeping(name):
            continue
        if (role := there.spec_kit.role(name)) and (agent := there.agent_of(name)):
            if source.roles is not None and role not in source.roles:
                continue
            keys = agents_for(source, agent, here)
            targets: dict[str, str] = {}
            for key in keys:
                if role in here.agents[key].commands:
                    targets.setdefault(here.agents[key].commands[role], key)
            if keys and not targets:
                targets = {name: agent}
            for target, key in targets.items():
                # The lock's key for a command does not change with an agent's layout.
                yield Route(path, target, "carry", f"{agent}/{role}{commands.form_of(name)}/{key}")
        elif not source.agent:
            yield Route(path, name, "carry", name)


def agents_for(source: Source, agent: str, here: Layout) -> list[str]:
    """The agents here that take the edits of this agent there."""
    ours = set(here.agents)
    only_here = ours - set(source.evidence.layout.agents)
    if source.agent:
        return sorted(ours - {agent}) if agent == source.agent else []
    if agent in ours:
        return sorted({agent, *only_here}) if source.is_foreign else [agent]
    return sorted(only_here or ours)
