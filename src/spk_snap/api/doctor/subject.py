"""One state of a project, as the checks see it: the texts that an agent reads or runs, and who wrote them."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from spk_snap.core.hints import Hint
from spk_snap.core.results import Finding
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import parents
from spk_snap.core.system import git
from spk_snap.core.system.reading import names_in
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.kits.calls import PROSE, SCRIPTS, Calls, Text
from spk_snap.kits.files import Files, FolderFiles
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.line import hashes_of, short_hash
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST
from spk_snap.kits.speckit.hook_list import Hook, hooks_in
from spk_snap.kits.speckit.inventory import AgentInUse
from spk_snap.merge.bases.authorship import Authorship, authorship
from spk_snap.merge.bases.evidence import Evidence

_SUFFIXES = (
    *SCRIPTS,
    *PROSE,
    ".toml",
    ".yaml",
    ".yml",
    ".json",
    ".jsonc",
    ".js",
    ".cjs",
    ".mjs",
    ".ts",
    "file",
)
#: Folders that hold records of past work, which may well name what was there at the time.
_RECORDS = re.compile(
    r"(?i)(^|/)[._]*(specs|plans|archived?|backups?|history|logs|sessions|old|(disabled|deprecated)[\w-]*)/"
    r"|change-?log|release-?notes"
)
#: A line that asks whether the file is there, says that it is not, or only permits an agent to run it.
_NO_USE = re.compile(
    r"(?i)\[ +!? *-[efx] |\btest -[efx] |Test-Path|\bexists?\b|if (present|available)"
    r"|no longer|removed|retired"
    r"|^\s*\"(Bash|Read|Edit|Write|Shell|PowerShell)\(|\": *(true|false),?\s*$"
)
_LARGEST = 1 << 20
_IN_THE_ROOT = re.compile(
    r"(README|CONTRIBUTING|CLAUDE|AGENTS?)\b.*\.md|\.\w+rules|Makefile|[Jj]ustfile|package\.json"
)
#: Other Markdown may be someone else's, or a template for other projects.
_THE_PROJECTS_OWN = re.compile(r"[^/]+|(?i:docs?|documentation|guides?)/.*|.*/(AGENTS|CLAUDE|GEMINI)\.md")


class Mend(Struct, frozen=True):
    """A finding that has one sure answer."""

    finding: Finding
    #: The part of the finding's line that `text` replaces.
    start: int
    end: int
    text: str


class Document(Text):
    def __init__(self, files: Files, evidence: Evidence, path: str, node: Node | None) -> None:
        """A file that is not protected has no `node`."""
        super().__init__(files, path, evidence.layout.origin(path))
        self._evidence, self.node = evidence, node
        #: The command that it is.
        self.role = layouts.command_name(self.origin.name)

    @cached_property
    def lines(self) -> list[str]:
        return [line.rstrip("\r") for line in self.text.split("\n")]

    @cached_property
    def author(self) -> Authorship:
        return (
            authorship(self._evidence, self.path, self.node, search=False) if self.node else Authorship("own")
        )

    @cached_property
    def is_as_listed(self) -> bool:
        """The quick way to tell that a file is untouched. It does not tell that one is edited."""
        return self.node is not None and self._evidence.listed_form(self.path, self.node) is not None

    @property
    def is_edited(self) -> bool:
        """Whether a proved base shows that it is."""
        base = None if self.is_as_listed else self.author.base
        return bool(base and base.is_proved) and self.author.state == "edited"

    @cached_property
    def _shipped(self) -> set[bytes]:
        return {hashes_of(line).line for line in self.author.base.lines} if self.author.base else set()

    def is_users(self, line: str) -> bool:
        """Whether this line is the user's, or an earlier release's that the user has kept."""
        if not (self.origin.ships or self.origin.addon):
            return True
        if self.author.is_unedited or (self.author.state == "unknown" and self.origin.addon):
            return False
        return short_hash(line) not in self._shipped

    def is_use(self, number: int) -> bool:
        """Whether the line has an agent or a program use what it names. A comment does not."""
        line = self.lines[number - 1]
        if self.path.endswith((*SCRIPTS, ".yml", ".yaml")) and not self.role:
            is_comment = line.lstrip().startswith("#")
        else:
            above = "\n".join(self.lines[: number - 1])
            is_comment = "<!--" in line or above.rfind("<!--") > above.rfind("-->")
        return not (is_comment or _NO_USE.search(line))

    def found(self, pattern: re.Pattern[str], *needles: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match within a line, with the line's number. For speed, only lines with a needle are tried."""
        present = (needle for needle in needles if needle in self.text)
        for at in sorted({at for needle in present for at, line in enumerate(self.lines) if needle in line}):
            for match in pattern.finditer(self.lines[at]):
                yield at + 1, match

    def renaming(self, code: str, number: int, line: str, span: tuple[int, int], new: str) -> Mend:
        """The finding that this part of a line has a new name."""
        message = f"{line[slice(*span)]} is now {new}"
        return Mend(
            Finding(code, self.path, number, message, str(Hint("To mend it: ", ["doctor", "--fix"]))),
            *span,
            new,
        )


class Subject:
    def __init__(
        self,
        workspace: Workspace,
        evidence: Evidence,
        beside: Sequence[str] = (),
        *,
        earlier: "Subject | None" = None,
        is_live: bool = False,
    ) -> None:
        """`beside` are files that are not protected, and are read from the disk.

        `earlier` is the state before the command that is being judged. `is_live`: it is the project as it is.
        """
        self.workspace = workspace
        self.evidence = evidence
        self.layout = evidence.layout
        self.bookkeeping = self.layout.spec_kit.bookkeeping
        self.beside = beside
        self.earlier = earlier
        self.is_live = is_live

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Every protected file and link."""
        return {path: node for path, node in self.layout.walk() if not node.is_folder}

    @cached_property
    def documents(self) -> list[Document]:
        layout, found = self.layout, []
        for path, node in self.nodes.items():
            is_read = path in self.beside or (_is_instruction(path) and not layout.is_another_kits(path))
            if is_read and node.is_file and node.size <= _LARGEST:
                each = Document(layout, self.evidence, path, node)
                # Other skills can have thousands of files.
                if "/skills/" not in path or any(word in path + each.text for word in ("speckit", "specify")):
                    found.append(each)
        disk = FolderFiles(layout.root)
        return found + [
            Document(disk, self.evidence, path, None) for path in self.beside if path not in self.nodes
        ]

    @property
    def commands(self) -> list[Document]:
        return [each for each in self.documents if each.role and not each.is_source]

    @cached_property
    def calls(self) -> Calls[Document]:
        """Those that have an effect. No agent reads a command in a layout that it has moved on from."""
        is_left_over = self.layout.spec_kit.is_left_over
        return Calls(each for each in self.documents if not is_left_over(each.origin.name))

    @cached_property
    def agents(self) -> list[AgentInUse]:
        """Those that have commands here, the default one first."""
        having = (agent for agent in self.layout.agents.values() if agent.commands)
        return sorted(having, key=lambda agent: agent.key != self.bookkeeping.default)

    @cached_property
    def roles(self) -> set[str]:
        return {role for agent in self.agents for role in agent.commands}

    def readers(self, document: Document) -> list[AgentInUse]:
        """The agents for which a file may be meant."""
        name = document.origin.name
        own = [agent for agent in self.agents if name in agent.commands.values()]
        return own or [agent for agent in self.agents if agent.reads(name)] or self.agents

    @cached_property
    def hooks(self) -> list[Hook]:
        """Those of the extensions."""
        return hooks_in(self.text(HOOK_LIST))

    def has(self, path: str) -> bool:
        return self.layout.size(path) is not None

    def text(self, path: str) -> str:
        """That of a protected file, also behind links."""
        return self.layout.text(self.layout.resolved(path))


def _is_instruction(path: str) -> bool:
    return path.endswith(_SUFFIXES) and not _RECORDS.search(path) and not is_bookkeeping(path)


def files_beside(cover: Coverage, named: Sequence[str] = ()) -> list[str]:
    """The instructions outside the protected paths, such as a subfolder's CLAUDE.md or a guide.

    Those at or below the `named` paths count too. A folder that is a project of its own is left to itself.
    """
    root = cover.root
    tracked = git.markdown_with(root, ["/speckit.", "/speckit-", ".specify/scripts/"])
    found = {*filter(_IN_THE_ROOT.fullmatch, names_in(root)), *filter(_THE_PROJECTS_OWN.fullmatch, tracked)}
    for top in filter(None, named):
        inside = (
            os.path.join(folder, name)
            for folder, _, names in os.walk(os.path.join(root, top))
            for name in names
        )
        found |= {top, *(os.path.relpath(place, root).replace(os.sep, "/") for place in inside)}

    def is_wanted(name: str) -> bool:
        place = os.path.join(root, name)
        return (
            is_safe_path(name)
            and (_is_instruction(name) or name in named)
            and not (cover.is_under_root(name) or cover.is_hidden(name, folder=False))
            and os.path.isfile(place)
            and os.path.realpath(place) == os.path.normpath(place)
            and not any(os.path.isdir(os.path.join(root, up, ".specify")) for up in parents(name))
        )

    return sorted(filter(is_wanted, found))
