"""What the MCP tools share: a call, and the kinds of argument."""

import os
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from spk_snap.api.project import Project
from spk_snap.cli.mcp import wire
from spk_snap.core.reporter import Notices

#: Characters of file content in one result. A model's context is the scarce thing.
MAX_TEXT = 50_000
#: For one file that was asked for by name.
MAX_FILE_TEXT = 500_000

Ref = Annotated[
    str,
    Meta(
        min_length=1,
        description='A checkpoint\'s name, an id, a short id, "last", or "@prompt": the last turn\'s start.',
    ),
]
Path = Annotated[str, Meta(min_length=1, description="A file or folder, from the project's root.")]
Confirm = Annotated[bool, Meta(description="Set it only after the user has seen the plan and agreed.")]


class Call:
    """One call's project, and what it has to tell besides its result."""

    def __init__(self, project: Project, notices: Notices) -> None:
        self.project = project
        self.notice = notices.notice
        self.truncated = False

    def left_out(self, text: str) -> None:
        self.truncated = True
        self.notice(text)

    def path(self, given: str) -> str:
        return wire.real_name(os.fspath(self.project), given)

    def paths(self, given: str | None) -> list[str]:
        return [self.path(given)] if given else []


class Tool(Struct, forbid_unknown_fields=True):
    effect: ClassVar[Literal["reads", "adds", "destroys"]] = "reads"

    def run(self, call: Call) -> object:
        """Its return type gives the tool's output schema."""
        raise NotImplementedError
