"""One state of a project, as the checks see it: the texts that an agent reads or runs, and who wrote them."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from spk_snap.api.doctor.commands import Commands
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import decode, lines_of
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.installation import Origin
from spk_snap.kits.kit import is_bookkeeping, listed_kind
from spk_snap.kits.line import short_hash
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.hook_list import HOOK_LIST, Hook, hooks_in
from spk_snap.kits.text.hashed import hashes_of
from spk_snap.merge.bases.authorship import Authorship, authorship
from spk_snap.merge.bases.evidence import Evidence

SCRIPTS = (".sh", ".ps1", ".py")
PROSE = (".md", ".mdc", ".txt", "rules")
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
_ADDONS = re.compile(r"\.specify/(extensions|presets|integrations)/")
_OBEYED = re.compile(
    r"^\.[^/]+/(.*/)?(commands?|prompts|agents|skills|rules|steering|workflows|templates|memory|instructions)/"
    r"|(AGENTS?|CLAUDE|GEMINI)(\.\w+)?\.md$|rules$"
)
_LARGEST = 1 << 20


class Document:
    def __init__(self, subject: "Subject", name: str, text: str, path: str = "") -> None:
        """`name` is the path that the user sees, and `path` that in the tree, if the file is protected."""
        self._subject = subject
        self.name, self.text, self.path = name, text, path

    @cached_property
    def lines(self) -> list[str]:
        return [line.rstrip("\r") for line in self.text.split("\n")]

    @cached_property
    def origin(self) -> Origin:
        return self._subject.evidence.layout.origin(self.path or self.name)

    @property
    def role(self) -> str | None:
        """The command that it is."""
        return layouts.command_name(self.origin.name)

    @property
    def is_source(self) -> bool:
        """Whether it is in the folder of an add-on or an integration, which has files for every system."""
        return _ADDONS.match(self.name) is not None

    @property
    def is_guide(self) -> bool:
        """Whether it is prose for people. That may tell of what was, or of what other projects have."""
        is_obeyed = self.role or _OBEYED.search(self.name) or listed_kind(self.name)
        return self.name.endswith(PROSE) and ("README" in self.name or not is_obeyed)

    @cached_property
    def is_edited(self) -> bool:
        """Surely so."""
        base = None if self.is_as_listed else self.author.base
        return bool(base and base.is_proved) and self.author.state == "edited"

    @cached_property
    def author(self) -> Authorship:
        evidence = self._subject.evidence
        if not (node := evidence.view.file(self.path) if self.path else None):
            return Authorship("own")
        return authorship(evidence, self.path, node, search=False)

    @cached_property
    def is_as_listed(self) -> bool:
        """The quick way to tell that a file is untouched. It does not tell that one is edited."""
        evidence = self._subject.evidence
        node = evidence.view.file(self.path) if self.path else None
        return node is not None and evidence.listed_form(self.path, node) is not None

    @cached_property
    def base(self) -> bytes | None:
        return self._subject.evidence.text(self.author.base.node) if self.author.base else None

    @cached_property
    def _shipped(self) -> set[bytes]:
        return {hashes_of(line).line for line in lines_of(self.base)}

    def is_users(self, line: str) -> bool:
        """Whether this line is the user's, or an earlier release's that the user has kept."""
        if not (self.origin.ships or self.origin.addon):
            return True
        if self.author.is_unedited or (self.author.state == "unknown" and self.origin.addon):
            return False
        return short_hash(line) not in self._shipped

    def found(self, pattern: re.Pattern[str], *needles: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match within a line, with the line's number. For speed, only lines with a needle are tried."""
        present = (needle for needle in needles if needle in self.text)
        for at in sorted({at for needle in present for at, line in enumerate(self.lines) if needle in line}):
            for match in pattern.finditer(self.lines[at]):
                yield at + 1, match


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
        self.files = evidence.layout
        self.spec_kit = evidence.layout.spec_kit
        self.beside = beside
        self.earlier = earlier
        self.is_live = is_live

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Every protected file and link, by its path in the tree."""
        view = self.evidence.view
        return {path: node for path, node in trees.walk(view.objects, view.root) if not node.is_folder}

    @cached_property
    def documents(self) -> list[Document]:
        installed, found = self.evidence.layout, []
        for path, node in self.nodes.items():
            name = shown(path)
            is_read = name in self.beside or (is_instruction(name) and not installed.is_another_kits(path))
            if is_read and node.is_file and node.size <= _LARGEST:
                text = decode(self.evidence.text(node) or b"")
                # Other skills can have thousands of files.
                if "/skills/" not in name or any(
                    word in name or word in text for word in ("speckit", "specify")
                ):
                    found.append(Document(self, name, text, path))
        disk = FolderFiles(self.workspace.root)
        return found + [
            Document(self, name, disk.text(name)) for name in self.beside if name not in self.nodes
        ]

    @cached_property
    def commands(self) -> Commands:
        return Commands(self.spec_kit)

    @cached_property
    def hooks(self) -> list[Hook]:
        """Those of the extensions."""
        return hooks_in(self.read(HOOK_LIST) or "")

    def read(self, name: str) -> str | None:
        """The text of a protected file, also behind links. None if there is no such file."""
        node = self.files.file(self.files.resolved(name))
        return None if node is None else decode(self.evidence.text(node) or b"")


def is_instruction(name: str) -> bool:
    return name.endswith(_SUFFIXES) and not _RECORDS.search(name) and not is_bookkeeping(name)
