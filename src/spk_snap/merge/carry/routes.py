"""Which file here takes the edits of which file in the source."""

from collections.abc import Iterator

from spk_snap.core.errors import NotFoundError
from spk_snap.core.reporter import some
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.layout import Layout
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.content import commands
from spk_snap.merge.routes import Route


def carry_routes(source: Source, here: Layout) -> Iterator[Route]:
    """A target is the kit's name for a file here, and is empty if an agent has no place for such a file.

    The largest files come first: where a command is two files, the other one only points to it.
    """
    there, kit = source.evidence.layout, source.evidence.layout.spec_kit
    ours, theirs = ({key: agent.commands for key, agent in each.agents.items()} for each in (here, there))
    if source.agent and source.agent not in ours:
        installed = some(sorted(ours), 9) or "none"
        raise NotFoundError(f"{source.agent} is not installed here", f"The installed agents: {installed}")
    sizes = {path: node.size for path, node in there.walk() if node.is_file}
    for path in sorted(sizes, key=lambda path: -sizes[path]):
        name = there.origin(path).name
        if there.policy(path) != "merge" or is_bookkeeping(name):
            continue
        if (role := kit.role(name)) and (agent := there.agent_of(name)):
            keys = sorted(agents_for(source, agent, set(ours), set(theirs)))
            targets = {ours[key][role]: key for key in reversed(keys) if role in ours[key]}
            if keys and not targets:
                targets = {name: agent}
            for target, key in targets.items():
                # The lock's key for a command does not change with an agent's layout.
                yield Route(path, target, "carry", f"{agent}/{role}{commands.form_of(name)}/{key}")
        elif not source.agent:
            yield Route(path, name, "carry", name)
        elif _is_in_folder_of(name, ours[source.agent]):
            others = (_own_file(name, paths) for key, paths in ours.items() if key != source.agent)
            yield from (Route(path, each, "carry", each) for each in dict.fromkeys(others) if each != name)


def agents_for(source: Source, agent: str, ours: set[str], theirs: set[str]) -> set[str]:
    """The agents here that take the edits of this agent there."""
    if source.agent:
        return ours - {agent} if agent == source.agent else set()
    if agent in ours:
        return {agent} | (ours - theirs if source.is_foreign else set())
    return ours - theirs or ours


def _is_in_folder_of(name: str, paths: dict[str, str]) -> bool:
    return any(path.partition("/")[0] == name.partition("/")[0] for path in paths.values())


def _own_file(name: str, paths: dict[str, str]) -> str:
    """Where the agent with these commands keeps a file of the user's. Only skills have one form for all."""
    _, is_skill, inside = name.partition("/skills/")
    folder = next(iter(paths.values()), "").partition("/")[0]
    return f"{folder}/skills/{inside}" if is_skill and folder else ""
