"""Which file here takes the edits of which file in the source."""

import re
from collections.abc import Iterable, Iterator

from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.layout import Layout
from spk_snap.kits.speckit.layouts import OVERRIDES, TEMPLATES
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.content import commands
from spk_snap.merge.routes import Route

#: The lock's key for a command. It does not change with an agent's layout.
_KEY = re.compile(r"(?P<there>[\w-]+)/(?P<role>[^/.]+)\.\w+/(?P<here>[\w-]+)")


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
                yield Route(path, target, "carry", f"{agent}/{role}{commands.form_of(name)}/{key}")
        elif not source.agent:
            yield Route(path, name, "carry", name)
            # An override hides its template, so a rule is in force only if the override has it.
            override = name.replace(TEMPLATES, OVERRIDES)
            is_hidden = override != name and here.file(here.path_of(override))
            if is_hidden and source.is_foreign and not there.get(there.path_of(override)):
                yield Route(path, override, "carry", override)


def earlier_key(key: str, recorded: Iterable[str], source: Source, here: Layout) -> str | None:
    """The lock's key for the same command, from before either project switched its agent."""
    if not (new := _KEY.fullmatch(key)):
        return None
    in_use = {"there": source.evidence.layout.agents, "here": here.agents}
    for old in filter(None, map(_KEY.fullmatch, recorded)):
        is_switch = all(old[side] == new[side] or old[side] not in in_use[side] for side in in_use)
        if is_switch and old["role"] == new["role"]:
            return old[0]
    return None


def agents_for(source: Source, agent: str, here: Layout) -> list[str]:
    """The agents here that take the edits of this agent there."""
    ours = set(here.agents)
    only_here = ours - set(source.evidence.layout.agents)
    if source.agent:
        return sorted(ours - {agent}) if agent == source.agent else []
    if agent in ours:
        return sorted({agent, *only_here}) if source.is_foreign else [agent]
    return sorted(only_here or ours)
