"""The edits of a source that a carry does not take, and so must name: deletions and modes."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.layout import Layout
from spk_snap.kits.speckit.layouts import pattern_of
from spk_snap.merge.carry.routes import agents_for
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.routes import Route


def deleted_there(source: Source, here: Layout) -> Iterator[tuple[str, str]]:
    """The files here whose shipped counterpart the source has deleted, each with what to say."""
    there, was_shipped = source.evidence.layout, source.evidence.was_shipped
    layouts = {pattern for agent in there.agents.values() for pattern in agent.patterns}
    commands = (path for path in there.nodes if pattern_of(path) in layouts)
    present = {(pattern_of(path), there.origin(path).role) for path in commands}
    # A clone lacks all of an agent's files if git ignores them, and nobody has deleted those.
    in_use = {pattern for pattern, _ in present}
    for path, node in here.nodes.items():
        if not node.is_file or here.policy(path) != "merge" or is_bookkeeping(path):
            continue
        if (role := here.origin(path).role) and (key := here.agent_of(path)):
            counterparts = [
                pattern.replace("*", role)
                for name, agent in there.agents.items()
                if key in agents_for(source, name, here)
                for pattern in agent.patterns
                if pattern in in_use and (pattern, role) not in present
            ]
        else:
            counterparts = [] if there.get(there.path_of(path)) else [path]
        if any(map(was_shipped, counterparts)):
            yield (
                path,
                f"the source has deleted it; to keep it out, delete it and add it to omit in {CONFIG_NAME}",
            )


def other_modes(there: Layout, here: Layout, routes: list[Route]) -> Iterator[tuple[str, str]]:
    """The source's files whose mode differs, where that of most others like them does not differ so.

    A umask, or a checkout that drops the execute bit, changes all files alike.
    """
    modes: dict[int, dict[str, int]] = defaultdict(dict)
    for route in routes:
        node, local = there.file(route.source), here.file(here.path_of(route.target))
        if node and local:
            modes[local.permissions][route.source] = node.permissions
    for mine, theirs in modes.items():
        usual = Counter([mine, *theirs.values()]).most_common(1)[0][0]
        for path, mode in theirs.items():
            if mode not in (usual, mine):
                yield path, f"its mode there is {mode:o}, and a carry takes no mode"
