"""Where each agent keeps things, from `kits/agents.json`. The hook asks, so this loads little."""

import os
from collections.abc import Iterator
from functools import cache

from spk_snap.core.system import quick_json

DATA_FILE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "kits", "agents.json")


class AgentFolder:
    """One item of `agents.json`. Its paths start at the agent's folder, and `*` stays within one name."""

    agent: str
    #: Its usual place below the home folder, and those on other systems.
    folder: str
    also: tuple[str, ...] = ()
    #: The variables that move it, each with the path from the variable's value to the folder.
    variables: dict[str, str]
    #: The file for hooks that hold in every project.
    hooks = ""
    #: What the home project takes. It takes a settings file only while that holds no key.
    instructions: tuple[str, ...] = ()
    take: tuple[str, ...] = ()
    memory: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    #: What the `*` in `memory` is made from: the path of the "repository" or of the "checkout". Any other
    #: value is a file in that folder, which holds the project's path.
    project_name = ""
    #: Logins, transcripts and caches. `memory` is an exception to them.
    never: tuple[str, ...] = ()
    #: The same, under names that people also give their own folders in a project. They count only where the
    #: folder is the agent's home, as one of the `signs` may show.
    never_at_home: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()

    def __init__(self, fields: dict[str, object]) -> None:
        self.variables = {}
        vars(self).update(fields)

    def moved_to(self) -> Iterator[str]:
        """The places that the environment gives it."""
        for variable, rest in self.variables.items():
            if os.path.isabs(value := os.path.expanduser(os.environ.get(variable, ""))):
                yield os.path.normpath(os.path.join(value, rest))

    def usual_places(self, home: str) -> list[str]:
        return [os.path.normpath(os.path.join(home, path)) for path in (self.folder, *self.also)]


@cache
def agent_folders() -> list[AgentFolder]:
    with open(DATA_FILE, "rb") as file:
        return [AgentFolder(fields) for fields in quick_json.loads(file.read())]


def moved_folders() -> list[tuple[str, str]]:
    """Each agent that the environment moves, with the place."""
    return [(each.agent, place) for each in agent_folders() for place in each.moved_to()]


def has_any_agent(home: str) -> bool:
    return any(
        os.path.isdir(place)
        for each in agent_folders()
        if each.take
        for place in (*each.usual_places(home), *each.moved_to())
    )
