"""One state of a project, as the checks see it: the texts that an agent reads or runs, and who wrote them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from spk_snap.audit.calls import functions_in
from spk_snap.core.hints import Hint
from spk_snap.core.results import Finding
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import parents
from spk_snap.core.system import git
from spk_snap.core.system.reading import names_in
from spk_snap.core.text.lines import bare_lines, decode
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.kits.calls import PROSE, SCRIPTS, Text, is_source, scripts_in
from spk_snap.kits.files import Files, FolderFiles
from spk_snap.kits.kit import is_bookkeeping, is_instructions
from spk_snap.kits.line import hashes_of, short_hash
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST
from spk_snap.kits.speckit.hook_list import Hook, hooks_in
from spk_snap.kits.speckit.inventory import AgentInUse
from spk_snap.merge.bases.evidence import Evidence

if TYPE_CHECKING:
    from spk_snap.merge.bases.authorship import Authorship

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
    r"|(^|/)(adrs?|decisions)[/_-]|change-?log|release-?notes"
)
#: A line that asks whether the file is there, says that it is not, gives an example, offers Spec Kit a script
#: for each system, or only permits an agent to run it.
_NO_USE = re.compile(
    r"(?i)\[ +!? *-[efx] |\btest -[efx] |Test-Path|\bexists?\b|if (present|available)"
    r"|no longer|removed|retired|for example|^ +(sh|ps|py): "
    r"|^\s*\"(Bash|Read|Edit|Write|Shell|PowerShell)\(|\": *(true|false),?\s*$"
)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w-]*)[^`]*$")
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "ps1", "ps")
#: A line that starts by running a file, or by keeping what that prints.
_RUNS = re.compile(
    r"\s*+(?:[$>&] |\$?\w++ ?= ?\$?\(?|(?:bash|sh|pwsh|python3?|source|(?i:run:?)) )*+"
    r"[`\"]?(?:\./)?\.specify/[\w/-]++\.(?:sh|ps1|py)(?![\w:])"
)
#: The scripts and templates of Spec Kit and its extensions. They act only when something else calls them.
CALLED = re.compile(r"\.specify/(extensions/[\w-]+/)?(scripts/.*\.(sh|ps1|py)|templates/[\w-]+\.md)")
#: They are apart because a pattern with one fixed start is far quicker to search for.
_KITS_NAME, _SCRIPT_SUFFIX = re.compile(rb"spec(?:kit|ify)"), re.compile(rb"\.(?:sh|ps1)")
_LARGEST = 1 << 20
_IN_THE_ROOT = re.compile(
    r"(README|CONTRIBUTING|CLAUDE|AGENTS?)\b.*\.md|\.\w+rules|Makefile|[Jj]ustfile|package\.json"
)
#: Other Markdown may be someone else's, or a template for other projects.
_THE_PROJECTS_OWN = re.compile(r"[^/]+|(?i:docs?|documentation|guides?)/.*")


class Mend(Struct, frozen=True):
    """A finding that has one sure answer."""

    finding: Finding
    line: str
    #: The part of it that `text` replaces.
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

    # One long line may be asked about thousands of times, and most documents are never asked.

    @cached_property
    def is_users(self) -> Callable[[str], bool]:
        return cache(self._is_users)

    @cached_property
    def is_use(self) -> Callable[[int], bool]:
        return cache(self._is_use)

    @cached_property
    def lines(self) -> list[str]:
        lines = self.text.split("\n")
        return bare_lines(lines) if "\r" in self.text else lines

    @cached_property
    def functions(self) -> set[str]:
        return functions_in(self.lines)

    @cached_property
    def scripts_named(self) -> list[str]:
        return scripts_in(self.text)

    @cached_property
    def author(self) -> "Authorship":
        from spk_snap.merge.bases.authorship import Authorship, authorship  # Only a suspect line needs it.

        return (
            authorship(self._evidence, self.path, self.node, search=False) if self.node else Authorship("own")
        )

    @cached_property
    def is_as_shipped(self) -> bool:
        """The quick way to tell that a file is untouched. It does not tell that one is edited."""
        if self.node is None:
            return False
        base = self._evidence.recorded(self.path) if self.role else None
        is_as_it_came = (
            base and base.confirmed and base.source == "installer" and base.node.ref == self.node.ref
        )
        return bool(is_as_it_came or self._evidence.listed_form(self.path, self.node))

    @cached_property
    def source(self) -> str:
        """The text of the add-on's files that it was rendered from. What that has is not the user's."""
        layout = self._evidence.layout
        return "".join(map(layout.text, layout.spec_kit.sources_of(self.origin.name)))

    @cached_property
    def _shipped(self) -> set[bytes]:
        return {hashes_of(line).line for line in self.author.base.lines} if self.author.base else set()

    def _is_users(self, line: str) -> bool:
        """Whether this line is the user's, or an earlier release's that the user has kept."""
        if not (self.origin.ships or self.origin.addon):
            return True
        if self.author.is_unedited or (self.author.state == "unknown" and self.origin.addon):
            return False
        return short_hash(line) not in self._shipped

    def _is_use(self, number: int) -> bool:
        """Whether the line has an agent or a program use what it names. A comment does not."""
        line = self.lines[number - 1]
        if self.path.endswith((*SCRIPTS, ".yml", ".yaml")) and not self.role:
            is_comment = line.lstrip().startswith("#")
        else:
            is_comment = number in self._comments
        return not (is_comment or _NO_USE.search(line))

    @cached_property
    def _comments(self) -> set[int]:
        found, is_open = set(), False
        for number, line in enumerate(self.lines if "<!--" in self.text else (), 1):
            if is_open or "<!--" in line:
                found.add(number)
                start, end = line.rfind("<!--"), line.rfind("-->")
                is_open = start > end or (is_open and end < 0)
        return found

    @cached_property
    def samples(self) -> set[int]:
        """The lines in code blocks that show an output or an example, and run nothing."""
        found, fence, language = set(), "", ""
        for number, line in enumerate(self.lines, 1):
            mark = _FENCE.match(line)
            if mark and not fence:
                fence, language = mark[1], mark[2].lower()
            elif mark and mark[1].startswith(fence) and not mark[2]:
                fence = ""
            elif fence and language not in _SHELLS and not _RUNS.match(line):
                found.add(number)
        return found

    def found(self, pattern: re.Pattern[str], *needles: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match within a line, with the line's number. For speed, only lines with a needle are tried."""
        rows: set[int] = set()
        for needle in needles:
            if needle in self.text:
                rows.update([at for at, line in enumerate(self.lines) if needle in line])
        for at in sorted(rows):
            for match in pattern.finditer(self.lines[at]):
                yield at + 1, match

    def renaming(self, code: str, number: int, line: str, span: tuple[int, int], new: str) -> Mend:
        """The finding that this part of a line has a new name."""
        message = f"{line[slice(*span)]} is now {new}"
        hint = str(Hint("To mend: ", ["doctor", "--fix"]))
        return Mend(Finding(code, self.path, number, message, hint), line, *span, new)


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
        #: Where only some findings are wanted: the roles of those commands, and the paths of other files.
        self.about: set[str] | None = None
        self.document, self.earlier_texts = cache(self._document), cache(self._earlier_texts)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Every protected file and link."""
        return self.layout.nodes

    @cached_property
    def kit_files(self) -> dict[str, list[str]]:
        """The paths in `.specify`, by their last names."""
        found: dict[str, list[str]] = {}
        for path in (each for each in self.nodes if each.startswith(".specify/")):
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def documents(self, is_wanted: Callable[[str], object]) -> list[Document]:
        """Those at the wanted paths."""
        paths = (*self.nodes, *(path for path in self.beside if path not in self.nodes))
        return list(filter(None, map(self.document, filter(is_wanted, paths))))

    def _document(self, path: str) -> Document | None:
        """None for a file that instructs no agent or program."""
        layout = self.layout
        if (node := self.nodes.get(path)) is None:
            return (
                Document(FolderFiles(layout.root), self.evidence, path, None) if path in self.beside else None
            )
        if not node.is_file or node.size > _LARGEST or not (path.endswith(_SUFFIXES) or path in self.beside):
            return None
        # Memory and other skills can have thousands of files, and few of them are about the kit.
        is_one_of_many = ("/memory/" in path or "/skills/" in path) and "speckit" not in path
        if is_one_of_many and not _may_be_about_the_kit(nodes.read(layout.objects, node)):
            return None
        if path in self.beside or (_is_instruction(path) and not layout.is_another_kits(path)):
            return Document(layout, self.evidence, path, node)
        return None

    def role_of(self, path: str) -> str | None:
        """The command that a file is."""
        return layouts.command_name(self.layout.origin(path).name)

    @property
    def suspects(self) -> list[Document]:
        """The texts to check."""
        if (about := self.about) is None:
            return self._all_suspects
        return self.documents(lambda path: not is_source(path) and (self.role_of(path) or path) in about)

    @cached_property
    def _all_suspects(self) -> list[Document]:
        """What a source names is judged in the commands that are rendered from it."""
        return self.documents(lambda path: not is_source(path))

    @cached_property
    def scripts(self) -> list[Document]:
        return self.documents(lambda path: path.endswith(SCRIPTS) and CALLED.fullmatch(path))

    def user_of(self, path: str, *, any_form: bool = True) -> str | None:
        """The command, rule or program whose calls lead to a script or template. "" if git cannot tell.

        With `any_form`, a call of the same script for another shell counts too.
        """
        layout, chain = self.layout, [path]
        for each in chain:
            for caller in (call.caller for call in layout.calls.to(each) if any_form or call.has_suffix):
                if not (CALLED.fullmatch(caller.path) or layout.spec_kit.is_left_over(caller.origin.name)):
                    return caller.path
                if CALLED.fullmatch(caller.path) and caller.path not in chain:
                    chain.append(caller.path)
        scripts = [each for each in chain if each.endswith(SCRIPTS)]
        if (outside := layout.calls_outside(scripts)) is None:
            return ""
        return next((call.caller.path for each in scripts for call in outside.to(each)), None)

    def _earlier_texts(self, path: str) -> str:
        """All versions of a file in one text, from the snapshots and from git."""
        evidence = self.evidence
        stored = [evidence.text(node) or b"" for node in evidence.versions(path)]
        texts = map(decode, (*stored, *git.versions(evidence.root, path)))
        return "\n".join([self.earlier.text(path) if self.earlier else "", *texts])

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
        own = [agent for agent in self.agents if agent.commands.get(document.role or "") == name]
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


def _may_be_about_the_kit(data: bytes) -> bool:
    """A zero byte is a sign of UTF-16, in which no word would be found."""
    return bool(_KITS_NAME.search(data) or _SCRIPT_SUFFIX.search(data)) or b"\0" in data


def _is_instruction(path: str) -> bool:
    return path.endswith(_SUFFIXES) and not _RECORDS.search(path) and not is_bookkeeping(path)


def files_beside(cover: Coverage, named: Sequence[str] = ()) -> list[str]:
    """The instructions outside the protected paths, such as a subfolder's CLAUDE.md or a guide.

    Those at or below the `named` paths count too. A folder that is a project of its own is left to itself.
    """
    root = cover.root
    tracked = git.markdown_with(root, ["/speckit.", "/speckit-", ".specify/scripts/"])
    found = {path for path in tracked if _THE_PROJECTS_OWN.fullmatch(path) or is_instructions(path)}
    found.update(filter(_IN_THE_ROOT.fullmatch, names_in(root)))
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
